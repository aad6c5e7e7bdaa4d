// manifork run, and manifork validate.
#include "command.hpp"
#include "run/run.hpp"
#include "signals.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"
#include "terminal.hpp"

namespace manifork {
namespace {

ExitStatus run_and_print(const Job& job, Session& session) {
  const bool saves = session.team.rank() == 0 && !session.folder.empty();
  const auto lock = saves ? prepare_result_folder(session.folder) : nullptr;

  const GentleSignals signals(session);
  Result result = [&] {
    const ProgressLine line(session.progress, session.team.rank() == 0);
    return run(job, session);
  }();
  const auto print_result = [&] {
    write_json(result.document, [&](std::string_view part) { print(session, stdout, part); });
  };
  if (session.team.rank() == 0) {
    try {
      if (saves) save_result(result, session.folder);
    } catch (const mf::Error& error) {
      // The answer must not be lost with its folder.
      print_result();
      throw run_error("{}; the result is on standard output only", error.what());
    }
    print_result();
    print(session, stderr, summarise(result));
  }
  return result.finished() ? finished : stopped_short;
}

Action declare_run(CLI::App& options) {
  const auto job = std::make_shared<JobArgument>(options);
  CLI::Option* out =
      options.add_option("--out", "Also save the result in this folder")->type_name("DIR");
  const CLI::Option* resume = options.add_flag("--resume")
                                  ->description("Continue from the checkpoint in that folder")
                                  ->needs(out);
  add_threads_option(options);
  const CLI::Option* memory =
      options.add_option("--memory", "For each process, such as 4G (default: its share)")
          ->type_name("SIZE");
  return [=](Session& session) {
    if (*memory) {
      set_memory_allowance(
          at_place("--memory", [&] { return parse_size(memory->as<std::string>()); }));
    }
    session.folder = out->as<std::string>();
    session.resume = resume->count() > 0;
    return run_and_print(job->read(session), session);
  };
}

Action declare_validate(CLI::App& options) {
  return [argument = std::make_shared<JobArgument>(options)](Session& session) {
    const Job job = argument->read(session);
    const Index rows = validate(job, session);
    print(session, stdout,
          fmt::format("{}: valid: {} on {} by {}; {} checked\n", printable(job.source),
                      job.loss.manifest->name, job.manifold.manifest->name,
                      job.strategy.manifest->name, counted(rows, "row")));
    return finished;
  };
}

[[maybe_unused]] const bool has_run =
    Command::add(10, {"run", "Run a job and print its result as JSON", &declare_run}) &&
    Command::add(50, {"validate", "Check a job, its plugins and the first rows of its data",
                      &declare_validate});

}  // namespace
}  // namespace manifork
