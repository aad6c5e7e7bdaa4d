#include "arguments.hpp"

#include <CLI/CLI.hpp>

#include "support/error.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

constexpr const char* footer = R"(Exit status:
  0  finished
  1  failed while running
  2  the command, the job, the data or a plugin is wrong
  3  stopped short; the best point so far is still written

On several processes: mpirun -np N manifork run JOB)";

void add_plugins_option(CLI::App& command, Arguments& arguments) {
  command.add_option("--plugins", arguments.plugin_folders, "Search this folder for plugins first")
      ->type_name("DIR")
      ->allow_extra_args(false)
      ->check(CLI::Validator(CLI::ExistingDirectory).description(""));
}

void add_threads_option(CLI::App& command, Arguments& arguments) {
  command
      .add_option_function<int>(
          "--threads", [&](int count) { arguments.threads = count; },
          "Threads in each process (default: its share of the cores)")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
}

CLI::App& add_job_command(CLI::App& app, const char* name, const char* description,
                          Arguments& arguments) {
  CLI::App& command = *app.add_subcommand(name, description);
  command.add_option("JOB", arguments.subject, "A JSON job file")->type_name("")->required();
  command
      .add_option("--set", arguments.overrides, "Change a key of the job: strategy.update=plain")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  return command;
}

void add_commands(CLI::App& app, Arguments& arguments) {
  CLI::App& run = add_job_command(app, "run", "Run a job and print its result as JSON", arguments);
  run.add_option("--out", arguments.out, "Also save the result in this folder")->type_name("DIR");
  add_threads_option(run, arguments);

  CLI::App& predict =
      *app.add_subcommand("predict", "Apply a saved result to new rows, and print CSV");
  predict.add_option("DIR", arguments.subject, "The --out folder of a run")
      ->type_name("")
      ->required();
  predict.add_option("FILE", arguments.file, "The rows; with --top, the same as --given")
      ->type_name("");
  predict.add_option("--top", arguments.top, "List each user's N best unseen items")
      ->type_name("N")
      ->check(CLI::Range(1, INT32_MAX).description(""));
  predict.add_option("--given", arguments.given, "Ratings by new users, taken in with no refit")
      ->type_name("FILE");
  predict.add_option("--set", arguments.overrides, "How to read the files: data.id=name")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  add_threads_option(predict, arguments);

  add_job_command(app, "validate", "Check a job, its plugins and the first rows of its data",
                  arguments);

  CLI::App& plugins = *app.add_subcommand("plugins", "List the plugins, or describe one");
  plugins.add_option("NAME", arguments.subject, "The plugin to describe")->type_name("");
  plugins.add_flag("--json", arguments.json, "Print manifests as JSON");

  CLI::App& generate = *app.add_subcommand("generate", "Write seeded synthetic data");
  generate.add_option("KIND", arguments.subject, "A generator")->type_name("")->required();
  generate.add_option("--out", arguments.out, "A .npy or .csv file")->type_name("FILE")->required();
  generate.add_option("--seed", arguments.seed, "Default: 0")->type_name("N");
  add_threads_option(generate, arguments);
  generate.allow_extras()->footer(
      "A generator's options follow its name; 'manifork plugins' lists the generators, and\n"
      "'manifork plugins NAME' their options:\n"
      "  manifork generate von_mises_fisher --rows 1000 --dim 3 --kappa 2 --out points.npy");

  for (CLI::App* command : app.get_subcommands({})) add_plugins_option(*command, arguments);
}

}  // namespace

Arguments parse_arguments(int argc, const char* const* argv) {
  Arguments arguments;
  CLI::App app("Optimisation and inference on manifolds, with the data split into shards.",
               "manifork");
  app.set_version_flag(
      "--version", fmt::format("manifork {} (plugin ABI {})", MANIFORK_VERSION, MF_ABI_VERSION));
  add_plugins_option(app, arguments);
  add_commands(app, arguments);
  app.footer(footer)->require_subcommand(0, 1)->allow_extras();
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForVersion& version) {
    arguments.text = std::string(version.what()) + "\n";
    return arguments;
  } catch (const CLI::CallForHelp&) {
    arguments.text = app.help();
    return arguments;
  } catch (const CLI::ParseError& error) {
    throw input_error("{}; see manifork --help", error.what());
  }

  if (app.get_subcommands().empty() || !app.remaining().empty()) {
    std::vector<std::string> names;
    for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
    const std::string found = app.remaining().empty() ? "" : app.remaining()[0];
    throw input_error("{}{}", found.empty() ? "no command" : "unknown command " + in_quotes(found),
                      suggest(found, names));
  }
  const CLI::App& command = *app.get_subcommands()[0];
  arguments.command = command.get_name();
  arguments.generator_options = command.remaining();
  return arguments;
}

}  // namespace manifork
