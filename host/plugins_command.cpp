// manifork plugins. All of its output comes from the manifests.
#include <fmt/format.h>

#include "command.hpp"
#include "support/schema.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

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
  const Json titles = {{"manifold", "Manifolds"}, {"loss", "Losses"}, {"strategy", "Strategies"}};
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

std::string describe_plugin(const Manifest& manifest, bool as_json) {
  if (as_json) return format_json(with_folder(manifest));
  const Json& document = manifest.document;
  std::string text = fmt::format("{} {}, a {} in {}\n{}\n", printable(manifest.name),
                                 printable(document.value("version", "")), manifest.kind,
                                 printable(manifest.folder.string()), description_of(document));
  if (!document["options"].empty())
    text += "\nOptions\n" + describe_options(manifest.choice_schema());
  if (!document["offers"].empty()) {
    text +=
        printable(fmt::format("Offers {}",
                              fmt::join(document["offers"].get<std::vector<std::string>>(), ", ")))
            .insert(0, "\n") +
        "\n";
  }
  for (const Json& need : document["needs"]) {
    for (const char* kind : {"manifold", "loss"}) {
      if (!need.contains(kind)) continue;
      text += fmt::format("Needs a {} that offers {}{}\n", kind,
                          printable(fmt::format("{}", fmt::join(alternatives(need[kind]), " or "))),
                          need["when"].empty() ? "" : ", with " + need["when"].dump());
    }
  }
  for (const auto& [name, generator] : document["generators"].items()) {
    text += fmt::format("\nGenerator {}: {}\n{}", printable(name), description_of(generator),
                        describe_options(manifest.generator_schema(name)));
  }
  return text;
}

Action declare_plugins(CLI::App& options) {
  const auto* name = options.add_option("NAME", "The plugin to describe");
  const auto* json = options.add_flag("--json")->description("Print manifests as JSON");
  return [=](Session& session) {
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
