#include "command.hpp"

#include "support/text.hpp"

namespace manifork {
namespace {

constexpr const char* exit_help = R"(Exit status:
  0  finished
  1  failed while running
  2  the command, the job, the data or a plugin is wrong
  3  stopped short; the best point so far is still written

On several processes: mpirun -np N manifork run JOB)";

void add_plugins_option(CLI::App& options, std::vector<std::filesystem::path>& folders) {
  options.add_option("--plugins", "Search this folder for plugins first")
      ->type_name("DIR")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->check(CLI::Validator(CLI::ExistingDirectory).description(""))
      ->each([&](const std::string& folder) { folders.emplace_back(folder); });
}

void write_out(std::FILE* stream, std::string_view text) {
  const bool written =
      std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
  if (!written && stream == stdout) {
    throw run_error("cannot write to standard output: {}", std::generic_category().message(errno));
  }
}

}  // namespace

std::multimap<int, Command>& Command::all() {
  static std::multimap<int, Command> commands;
  return commands;
}

bool Command::add(int place, Command command) {
  all().emplace(place, command);
  return true;
}

JobArgument::JobArgument(CLI::App& options) {
  options.add_option("JOB", file, "A JSON job file")->type_name("")->required();
  options.add_option("--set", overrides, "Change a key of the job: strategy.update=plain")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_threads_option(CLI::App& options) {
  options.add_option("--threads", "Threads in each process (default: its share of the cores)")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
}

void print(const Session& session, std::FILE* stream, std::string_view text) {
  if (session.team.rank() == 0) write_out(stream, text);
}

ExitStatus execute(int argc, const char* const* argv, Team& team) {
  CLI::App app("Optimisation and inference on manifolds, with the data split into shards.",
               "manifork");
  app.set_version_flag(
      "--version", fmt::format("manifork {} (plugin ABI {})", MANIFORK_VERSION, MF_ABI_VERSION));
  std::vector<std::filesystem::path> plugin_folders;
  add_plugins_option(app, plugin_folders);
  std::map<const CLI::App*, Action> actions;
  std::vector<std::string> names;
  for (const auto& [place, command] : Command::all()) {
    CLI::App& options = *app.add_subcommand(command.name, command.description);
    actions[&options] = command.declare(options);
    add_plugins_option(options, plugin_folders);
    names.emplace_back(command.name);
  }
  app.footer(exit_help)->require_subcommand(0, 1)->allow_extras();
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    const bool version = request.get_name() == "CallForVersion";
    if (team.rank() == 0)
      write_out(stdout, version ? request.what() + std::string("\n") : app.help());
    return finished;
  } catch (const CLI::ParseError& error) {
    throw input_error("{}; see manifork --help", error.what());
  }
  if (app.get_subcommands().empty() || !app.remaining().empty()) {
    const std::string found = app.remaining().empty() ? "" : app.remaining()[0];
    throw input_error("{}{}", found.empty() ? "no command" : "unknown command " + in_quotes(found),
                      suggest(found, names));
  }

  const CLI::App* chosen = app.get_subcommands()[0];
  const Registry registry(plugin_search_path(plugin_folders));
  Session session{team, registry};
  if (const CLI::Option* threads = chosen->get_option_no_throw("--threads");
      threads != nullptr && *threads) {
    session.threads = threads->as<int>();
  }
  return actions[chosen](session);
}

}  // namespace manifork
