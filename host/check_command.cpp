// manifork check.
#include <fmt/format.h>

#include "command.hpp"
#include "conformance/suite.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

struct CheckOptions {
  std::string path;
  std::vector<std::string> only;
  std::vector<std::string> plugin_folders;
  std::string junit;
  uint64_t seed = 0;
  double time_limit = 60;
  bool json = false;
  bool list = false;
  bool verbose = false;

  // "manifold", "manifold.metric" and "manifold.metric/default" all select the last.
  bool selects(const std::string& name) const {
    return only.empty() || std::ranges::any_of(only, [&](const std::string& part) {
             return name == part || name.starts_with(part + ".") || name.starts_with(part + "/");
           });
  }
};

std::string shell_word(const std::string& text) {
  const bool plain = std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::strchr("/._-+=,", letter) != nullptr;
  });
  return plain ? text : "'" + CLI::detail::find_and_replace(text, "'", R"('\'')") + "'";
}

std::string repeat_command(const CheckOptions& options, const Manifest& manifest,
                           const std::string& name) {
  std::string command = fmt::format("manifork check {} --only {} --seed {}",
                                    shell_word(manifest.folder), shell_word(name), options.seed);
  for (const std::string& folder : options.plugin_folders) {
    command += " --plugins " + shell_word(folder);
  }
  if (options.time_limit != CheckOptions().time_limit) {
    command += fmt::format(" --timeout {}", options.time_limit);
  }
  return command;
}

std::string xml_text(const Json& value) {
  std::string text;
  for (const char letter : printable(value.get<std::string>())) {
    const bool special = std::strchr("<>&\"", letter) != nullptr;
    text += special ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return text;
}

Json count_outcomes(const Json& records) {
  Json counts = {{"passed", 0}, {"skipped", 0}, {"failed", 0}, {"crashed", 0}, {"timed_out", 0}};
  for (const Json& record : records) {
    Json& count = counts[record["outcome"].get<std::string>()];
    count = count.get<int>() + 1;
  }
  return counts;
}

std::string as_junit(const Json& records) {
  const Json counts = count_outcomes(records);
  std::string text = fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="manifork check" tests="{}" failures="{}" errors="{}" skipped="{}">
)",
                                 records.size(), counts.value("failed", 0),
                                 counts.value("crashed", 0) + counts.value("timed_out", 0),
                                 counts.value("skipped", 0));
  const Json tags = {{"skipped", "skipped"}, {"failed", "failure"}};
  for (const Json& record : records) {
    text += fmt::format(R"(  <testcase classname="{}" name="{}" time="{:.3f}">)",
                        xml_text(record["plugin"]), xml_text(record["check"]),
                        record["seconds"].get<double>());
    if (record["outcome"] != "passed") {
      text += fmt::format(R"(<{0} message="{1}">{2}</{0}>)",
                          tags.value(record.value("outcome", ""), "error"),
                          xml_text(record["message"]), xml_text(record.value("repeat", "")));
    }
    text += "</testcase>\n";
  }
  return text + "</testsuite>\n";
}

std::string record_in_words(const Json& record) {
  const std::string message = record["message"];
  std::string text = fmt::format(
      "{:10}{} {}{}{}\n", record.value("outcome", ""), printable(record.value("plugin", "")),
      printable(record.value("check", "")), message.empty() ? "" : ": ", printable(message));
  if (record.contains("repeat"))
    text += fmt::format("{:10}{}\n", "", printable(record.value("repeat", "")));
  return text;
}

std::string counts_in_words(const std::string& title, const Json& records) {
  std::vector<std::string> parts;
  const Json counts = count_outcomes(records);
  for (const auto& [outcome, count] : counts.items()) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count.get<int>(), outcome));
  }
  return fmt::format("{}: {}\n", printable(title), fmt::join(parts, ", "));
}

Json check_plugin(const Registry::Entry& entry, const CheckOptions& options, const Session& session,
                  const Registry& companions) {
  Json records = Json::array();
  const auto add = [&](const std::string& name, const std::function<conformance::Verdict()>& run) {
    if (!options.selects(name)) return;
    if (options.list) return records.push_back({{"check", name}});
    const conformance::Verdict verdict = run();
    Json record = {{"plugin", entry.name},
                   {"check", name},
                   {"outcome", verdict.outcome},
                   {"message", verdict.message},
                   {"seconds", verdict.seconds}};
    if (!verdict.acceptable() && entry.manifest) {
      record["repeat"] = repeat_command(options, *entry.manifest, name);
    }
    if (!options.json && (options.verbose || !verdict.acceptable())) {
      print(session, stdout, record_in_words(record));
    }
    records.push_back(std::move(record));
  };
  if (!entry.manifest) {
    add("library.manifest", [&] { return conformance::Verdict{"failed", entry.problem}; });
    return records;
  }
  for (const conformance::Trial& trial : conformance::trials_of(*entry.manifest)) {
    add(trial.name(), [&] {
      return run_trial(companions, *entry.manifest, trial, options.seed, options.time_limit);
    });
  }
  return records;
}

// PATH is a plugin's folder, a folder of plugins, or else the name of an installed one.
std::vector<Registry::Entry> plugins_at(const std::string& path, const Registry& installed) {
  if (path.empty()) return installed.entries();
  if (!std::filesystem::is_directory(path)) {
    const Manifest& manifest =
        *at_place(path + " is not a folder", [&] { return &installed.find("", path); });
    return {{manifest.name, manifest, ""}};
  }
  std::vector<Registry::Entry> entries = Registry({path}).entries();
  if (entries.empty()) throw input_error("{}: found no manifest.json in it or its folders", path);
  if (entries.size() == 1 && !entries[0].manifest) throw input_error("{}", entries[0].problem);
  return entries;
}

ExitStatus check_plugins(const CheckOptions& options, const Session& session) {
  if (session.team.size() > 1) throw input_error("check starts its own processes; drop mpirun");
  const std::vector<Registry::Entry> entries = plugins_at(options.path, session.registry);
  Registry companions = session.registry;  // Plugins that lie together may need each other.
  for (const Registry::Entry& entry : entries) {
    if (entry.manifest) companions.put_first(*entry.manifest);
  }
  std::optional<AtomicFile> junit;
  if (!options.junit.empty()) junit.emplace(options.junit);

  Json records = Json::array();
  for (const Registry::Entry& entry : entries) {
    const Json own = check_plugin(entry, options, session, companions);
    records.insert(records.end(), own.begin(), own.end());
    if (!options.json && !options.list && !own.empty()) {
      print(session, stdout, counts_in_words(entry.name, own));
    }
  }
  if (records.empty()) throw input_error("no check is selected; --list names them");
  if (options.list) {
    for (const Json& record : records) print(session, stdout, record.value("check", "") + "\n");
    return finished;
  }
  const Json counts = count_outcomes(records);
  const bool passed = counts.value("passed", 0U) + counts.value("skipped", 0U) == records.size();
  if (options.json) {
    print(
        session, stdout,
        format_json(
            {{"passed", passed}, {"seed", options.seed}, {"counts", counts}, {"checks", records}}));
  } else if (entries.size() > 1) {
    print(session, stdout, counts_in_words("In all", records));
  }
  if (junit) {
    junit->write(as_junit(records));
    junit->commit();
  }
  return passed ? finished : failed;
}

Action declare_check(CLI::App& app) {
  const auto options = std::make_shared<CheckOptions>();
  app.add_option("PATH", options->path,
                 "A plugin's folder or name, or a folder of plugins (default: all)")
      ->type_name("");
  app.add_option("--only", options->only, "Run a group, a check or one case: manifold.metric")
      ->type_name("NAME")
      ->allow_extra_args(false);
  app.add_option("--seed", options->seed, "Of the points and rows tried (default: 0)")
      ->type_name("N")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""));
  app.add_option("--timeout", options->time_limit, "For each check (default: 60)")
      ->type_name("SECONDS")
      ->check(CLI::Range(1e-3, 1e6).description(""));
  app.add_flag("--verbose", options->verbose, "Also show what passed or was skipped");
  CLI::Option* json = app.add_flag("--json", options->json, "Print the verdicts as JSON");
  CLI::Option* junit =
      app.add_option("--junit", options->junit, "Also write them as JUnit XML")->type_name("FILE");
  app.add_flag("--list", options->list, "Only name the checks")->excludes(json, junit);
  return [options, &app](Session& session) {
    for (const CLI::App* level : {app.get_parent(), &app}) {
      const std::vector<std::string>& folders = level->get_option("--plugins")->results();
      options->plugin_folders.insert(options->plugin_folders.end(), folders.begin(), folders.end());
    }
    return check_plugins(*options, session);
  };
}

[[maybe_unused]] const bool has_check =
    Command::add(70, {"check", "Run the conformance suite on a plugin, or on all", &declare_check});

}  // namespace
}  // namespace manifork
