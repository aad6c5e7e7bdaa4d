// manifork plugins. All of its output comes from the manifests.
#include <fmt/format.h>

#include "command.hpp"
#include "support/schema.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

const Json& kind_titles() {
  static const Json titles = {
      {"manifold", "Manifolds"}, {"loss", "Losses"}, {"strategy", "Strategies"}};
  return titles;
}

Json with_folder(const Manifest& manifest) {
  Json document = manifest.document;
  document["folder"] = manifest.folder.string();
  return document;
}

std::string description_of(const Json& described) {
  return printable(described.value("description", ""));
}

std::string describe_options(const Json& schema) {
  std::string text;
  for (const auto& [name, option] : schema["properties"].items()) {
    if (name == "name") continue;
    text += fmt::format("  {}: {}", printable(name), describe_schema(option));
    if (option.contains("default")) text += "; default " + option["default"].dump();
    text += fmt::format("\n      {}\n", description_of(option));
  }
  return text;
}

std::string list_plugins(const Registry& registry, bool as_json) {
  Json documents = Json::array();
  Json sections = {{"Manifolds", ""}, {"Losses", ""}, {"Strategies", ""}, {"Generators", ""}};
  const Json& titles = kind_titles();
  const auto add = [&](const std::string& title, const std::string& name,
                       const std::string& about) {
    sections[title] =
        sections.value(title, "") + fmt::format("  {:18}{}\n", printable(name), about);
  };
  for (const Registry::Entry& entry : registry.entries()) {
    if (!entry.manifest) {
      documents.push_back({{"name", entry.name}, {"error", entry.problem}});
      add("Broken", entry.name, printable(entry.problem));
      continue;
    }
    const Json& document = entry.manifest->document;
    documents.push_back(with_folder(*entry.manifest));
    add(titles[entry.manifest->kind], entry.name, description_of(document));
    for (const auto& [name, preset] : document["presets"].items()) {
      add(titles[entry.manifest->kind], name, description_of(preset));
    }
    for (const auto& [name, generator] : document["generators"].items()) {
      add("Generators", name,
          fmt::format("{} (in {})", description_of(generator), printable(entry.name)));
    }
  }
  if (as_json) return format_json(documents);
  std::string text;
  for (const auto& [title, lines] : sections.items()) {
    text += fmt::format("{}{}\n{}", text.empty() ? "" : "\n", title, lines.get<std::string>());
  }
  return text;
}

// What it works with, a line each.
std::vector<std::string> facts_of(const Manifest& manifest) {
  const Json& document = manifest.document;
  std::vector<std::string> facts;
  const auto joined = [](const Json& names, const char* between) {
    return fmt::format("{}", fmt::join(alternatives(names), between));
  };
  if (!document["offers"].empty()) facts.push_back("Offers " + joined(document["offers"], ", "));
  for (const Json& need : document["needs"]) {
    for (const char* kind : {"manifold", "loss"}) {
      if (!need.contains(kind)) continue;
      facts.push_back(fmt::format("Needs a {} that offers {}{}", kind, joined(need[kind], " or "),
                                  need["when"].empty() ? "" : ", with " + need["when"].dump()));
    }
  }
  if (document.contains("manifolds")) {
    facts.push_back("Works on " + joined(document["manifolds"], " or "));
  }
  for (const auto& [key, value] : document["defaults"].items()) {
    if (manifest.kind == "loss") facts.push_back(fmt::format("Default {}: {}", key, value.dump()));
  }
  for (const auto& [name, preset] : document["presets"].items()) {
    facts.push_back(fmt::format("Preset {}, for {}: {}", name, preset["options"].dump(),
                                description_of(preset)));
  }
  for (std::string& fact : facts) fact = printable(fact);
  return facts;
}

std::string describe_plugin(const Manifest& manifest, bool as_json) {
  if (as_json) return format_json(with_folder(manifest));
  const Json& document = manifest.document;
  std::string text = fmt::format("{} {}, a {} in {}\n{}\n", printable(manifest.name),
                                 printable(document.value("version", "")), manifest.kind,
                                 printable(manifest.folder.string()), description_of(document));
  if (!document["options"].empty())
    text += "\nOptions\n" + describe_options(manifest.choice_schema());
  const std::vector<std::string> facts = facts_of(manifest);
  if (!facts.empty()) text += fmt::format("\n{}\n", fmt::join(facts, "\n"));
  for (const auto& [name, generator] : document["generators"].items()) {
    text += fmt::format("\nGenerator {}: {}\n{}", printable(name), description_of(generator),
                        describe_options(manifest.generator_schema(name)));
  }
  return text;
}

std::string table_cell(const std::string& text) {
  return CLI::detail::find_and_replace(printable(text), "|", "\\|");
}

std::string options_table(const Json& schema) {
  std::string rows;
  for (const auto& [name, option] : schema["properties"].items()) {
    if (name == "name") continue;
    std::string fallback = option.contains("default") ? "`" + option["default"].dump() + "`" : "";
    if (std::count(schema["required"].begin(), schema["required"].end(), name) > 0) {
      fallback = "required";
    }
    rows += fmt::format("| `{}` | {} | {} | {} |\n", table_cell(name),
                        table_cell(describe_schema(option)), table_cell(fallback),
                        table_cell(option.value("description", "")));
  }
  return rows.empty() ? "" : "\n| Option | Value | Default | Meaning |\n|---|---|---|---|\n" + rows;
}

std::string plugin_section(const Manifest& manifest) {
  const Json& document = manifest.document;
  std::string text = fmt::format("\n### {}\n\n{}\n{}", manifest.name, description_of(document),
                                 options_table(manifest.choice_schema()));
  const std::vector<std::string> facts = facts_of(manifest);
  if (!facts.empty()) text += fmt::format("\n- {}\n", fmt::join(facts, "\n- "));
  for (const auto& [name, generator] : document["generators"].items()) {
    text += fmt::format("\n#### Generator {}\n\n{}\n{}", name, description_of(generator),
                        options_table(manifest.generator_schema(name)));
  }
  return text;
}

std::string reference_page(const Registry& registry) {
  std::string text =
      "# Plugin reference\n\n"
      "`manifork plugins --markdown` writes this page from the plugins' manifests. To change it,\n"
      "edit a manifest and run `./dev reference`.\n";
  for (const auto& [kind, title] : kind_titles().items()) {
    text += fmt::format("\n## {}\n", title.get<std::string>());
    for (const Registry::Entry& entry : registry.entries()) {
      if (entry.manifest && entry.manifest->kind == kind) text += plugin_section(*entry.manifest);
    }
  }
  return text;
}

Action declare_plugins(CLI::App& options) {
  auto* name = options.add_option("NAME", "The plugin to describe");
  auto* json = options.add_flag("--json")->description("Print manifests as JSON");
  const auto* markdown = options.add_flag("--markdown")
                             ->description("Print a reference page for all plugins")
                             ->excludes(name, json);
  return [=](Session& session) {
    if (markdown->count() > 0) {
      print(session, stdout, reference_page(session.registry));
      return finished;
    }
    const bool as_json = json->count() > 0;
    print(session, stdout,
          name->empty()
              ? list_plugins(session.registry, as_json)
              : describe_plugin(session.registry.find("", name->as<std::string>()), as_json));
    return finished;
  };
}

[[maybe_unused]] const bool has_plugins =
    Command::add(60, {"plugins", "List the plugins, or describe one", &declare_plugins});

}  // namespace
}  // namespace manifork
