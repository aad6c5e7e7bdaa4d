#include "commands.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "catalogue.hpp"
#include "run/predict.hpp"
#include "run/run.hpp"
#include "support/text.hpp"
#include "terminal.hpp"

namespace manifork {
namespace {

void print(const Team& team, std::FILE* stream, std::string_view text) {
  if (team.rank() != 0) return;
  const bool written =
      std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
  if (!written && stream == stdout) {
    throw run_error("cannot write to standard output: {}", std::generic_category().message(errno));
  }
}

// While solving, the first SIGINT or SIGTERM ends the run with its best point. Before that there is
// nothing to keep, and a second one means now.
class GentleSignals {
 public:
  explicit GentleSignals(Session& session) {
    current = &session;
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, &handle);
  }
  GentleSignals(const GentleSignals&) = delete;
  GentleSignals& operator=(const GentleSignals&) = delete;

  ~GentleSignals() {
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
  }

 private:
  static void handle(int signal) {
    if (current->solving && !current->interrupted.exchange(true)) return;
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }

  static inline Session* current = nullptr;
};

ExitStatus run_command(const Arguments& arguments, Session& session) {
  const Job job = read_job(arguments.subject, arguments.overrides, session.registry);
  const bool saves = session.team.rank() == 0 && !arguments.out.empty();
  session.keeps_model = !arguments.out.empty();
  if (saves) prepare_result_folder(arguments.out);

  const GentleSignals signals(session);
  Result result = [&] {
    const ProgressLine line(session.progress, session.team.rank() == 0);
    return run(job, session);
  }();
  try {
    if (saves) save_result(result, arguments.out);
  } catch (const mf::Error& error) {
    // The answer must not be lost with its folder.
    print(session.team, stdout, format_json(result.document));
    throw run_error("{}; the result is on standard output only", error.what());
  }
  if (session.team.rank() == 0) print(session.team, stdout, format_json(result.document));
  print(session.team, stderr, summarise(result));
  return result.finished() ? finished : stopped_short;
}

void predict_command(const Arguments& arguments, Session& session) {
  PredictionRequest request{arguments.subject, arguments.file, arguments.given, arguments.top};
  if (request.top > 0 && request.given.empty()) std::swap(request.rows, request.given);
  if (request.rows.empty() == (request.top == 0)) {
    throw input_error("predict: expected either a FILE of rows or --top N");
  }
  Json settings = Json::object();
  for (const std::string& setting : arguments.overrides) {
    if (!setting.starts_with("data.")) {
      throw input_error("--set: expected a key of data, found {}", in_quotes(setting));
    }
    apply_override(settings, setting);
  }
  request.keys = settings.value("data", Json::object());
  const ProgressLine line(session.progress, session.team.rank() == 0 && isatty(STDOUT_FILENO) == 0);
  predict(request, session, [&](std::string_view text) { print(session.team, stdout, text); });
}

void validate_command(const Arguments& arguments, Session& session) {
  const Job job = read_job(arguments.subject, arguments.overrides, session.registry);
  const Index rows = validate(job, session);
  print(session.team, stdout,
        fmt::format("{}: valid: {} on {} by {}; {} checked\n", printable(job.source),
                    job.loss.manifest->name, job.manifold.manifest->name,
                    job.strategy.manifest->name, counted(rows, "row")));
}

// --kappa 2, or --kappa=2, is the option "kappa": 2.
Json generator_choice(const Arguments& arguments) {
  Json choice = {{"name", arguments.subject}};
  const std::vector<std::string>& words = arguments.generator_options;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const size_t equals = word->find('=');
    if (!word->starts_with("--") || (equals == std::string::npos && word + 1 == words.end())) {
      throw input_error("generate: expected --OPTION VALUE, found {}", in_quotes(*word));
    }
    std::string name = word->substr(2, equals - 2);
    std::ranges::replace(name, '-', '_');
    choice[name] = parse_argument(equals == std::string::npos ? *++word : word->substr(equals + 1));
  }
  return choice;
}

void generate_command(const Arguments& arguments, Session& session) {
  const Choice choice = session.registry.choose_generator(generator_choice(arguments), "generate");
  const Json truth = [&] {
    const ProgressLine line(session.progress, session.team.rank() == 0);
    return generate(choice, arguments.seed, arguments.out, session);
  }();
  print(session.team, stdout,
        format_json({{"file", arguments.out},
                     {"generate", choice.options},
                     {"seed", arguments.seed},
                     {"truth", truth}}));
}

}  // namespace

ExitStatus execute(const Arguments& arguments, Team& team) {
  if (arguments.command.empty()) {
    print(team, stdout, arguments.text);
    return finished;
  }
  const Registry registry(
      plugin_search_path({arguments.plugin_folders.begin(), arguments.plugin_folders.end()}));
  Session session{team, registry, arguments.threads};
  if (arguments.command == "run") return run_command(arguments, session);
  if (arguments.command == "predict") predict_command(arguments, session);
  if (arguments.command == "validate") validate_command(arguments, session);
  if (arguments.command == "generate") generate_command(arguments, session);
  if (arguments.command == "plugins") {
    print(team, stdout,
          arguments.subject.empty()
              ? list_plugins(registry, arguments.json)
              : describe_plugin(registry.find("", arguments.subject), arguments.json));
  }
  return finished;
}

}  // namespace manifork
