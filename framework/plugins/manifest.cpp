#include "plugins/manifest.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "plugins/manifest.schema.hpp"
#include "support/error.hpp"
#include "support/schema.hpp"

namespace manifork {
namespace {

Json named_object_schema(const Json& described) {
  Json properties = {{"name", {{"type", "string"}}}};
  properties.update(described.value("options", Json::object()));
  return {{"type", "object"},
          {"properties", properties},
          {"required", described.value("required", Json::array())}};
}

// An option's own description is a schema, which must be sound before it judges a job.
void check_option(const Json& option, const std::string& key) {
  static const Json keywords = parse_json(R"({"type": "object", "properties": {
    "description": {"type": "string"}, "default": {}, "items": {}, "anyOf": {"type": "array"},
    "type": {"enum": ["integer", "number", "string", "boolean", "array", "object"]},
    "enum": {"type": "array", "items": {"type": "string"}},
    "minimum": {"type": "number"}, "exclusiveMinimum": {"type": "number"},
    "maximum": {"type": "number"}, "exclusiveMaximum": {"type": "number"},
    "minItems": {"type": "integer"}, "maxItems": {"type": "integer"}}})");
  conform(option, keywords, key);
  if (option.contains("items")) check_option(option["items"], key + ".items");
  for (const Json& choice : option.value("anyOf", Json::array())) {
    check_option(choice, key + ".anyOf");
  }
  if (option.contains("default")) conform(option["default"], option, key + ".default");
}

void check_options(const Json& described, const std::string& key) {
  for (const auto& option : described["options"].items()) {
    check_option(option.value(), fmt::format("{}options.{}", key, option.key()));
  }
  for (const Json& name : described["required"]) {
    if (!described["options"].contains(name)) {
      throw input_error("{}required: {} is not among the options", key, name.dump());
    }
  }
}

}  // namespace

Manifest::Manifest(const Json& given, std::filesystem::path plugin_folder)
    : folder(std::move(plugin_folder)) {
  // First, since a later version may also have keys that this host does not know.
  if (given.contains("abi") && given["abi"].is_number() && given["abi"] > MF_ABI_VERSION) {
    throw input_error("the plugin needs ABI {}, and this host has ABI {}", given["abi"].dump(),
                      MF_ABI_VERSION);
  }
  if (given.is_object() && given.contains("kind") && !given.contains("libraries")) {
    throw input_error("the key 'libraries' is missing; the build adds it, so use the built folder");
  }
  static const Json schema = parse_json(manifest_schema);
  document = conform(given, schema, "");
  name = document["name"];
  kind = document["kind"];
  check_options(document, "");

  Json generator_keys = {{"type", "object"}, {"required", {"description"}}};
  for (const char* key : {"description", "options", "required"}) {
    generator_keys["properties"][key] = schema["properties"][key];
  }
  for (const auto& preset : document["presets"].items()) {
    preset.value() = conform(preset.value(), generator_keys, "presets." + preset.key());
  }
  generator_keys["properties"]["columns"] = schema["properties"]["offers"];
  for (const auto& generator : document["generators"].items()) {
    const std::string key = "generators." + generator.key();
    generator.value() = conform(generator.value(), generator_keys, key);
    check_options(generator.value(), key + ".");
  }
}

bool Manifest::offers(const std::string& table) const {
  if (table == "gradient") return document["gradient"];
  const Json& offered = document["offers"];
  return std::find(offered.begin(), offered.end(), table) != offered.end();
}

Json Manifest::choice_schema() const { return named_object_schema(document); }

Json Manifest::generator_schema(const std::string& generator) const {
  Json schema = named_object_schema(document["generators"][generator]);
  schema["properties"]["rows"] = {
      {"description", "How many rows."}, {"type", "integer"}, {"minimum", 1}, {"maximum", 1e12}};
  schema["required"].push_back("rows");
  return schema;
}

std::vector<std::string> alternatives(const Json& need) { return {need.begin(), need.end()}; }

void Choice::check_needs(const Manifest& other) const {
  if (other.kind == "manifold" && manifest->document.contains("manifolds")) {
    const std::vector<std::string> names = manifest->document["manifolds"];
    if (std::ranges::find(names, other.name) == names.end()) {
      throw input_error("manifold: the {} '{}' works on {}, found '{}'", manifest->kind,
                        manifest->name, fmt::join(names, " or "), other.name);
    }
  }
  for (const Json& need : manifest->document["needs"]) {
    if (!need.contains(other.kind)) continue;
    const std::vector<std::string> tables = alternatives(need[other.kind]);
    if (std::ranges::any_of(tables, [&](const auto& table) { return other.offers(table); }))
      continue;
    std::string conditions;
    bool applies = true;
    for (const auto& condition : need["when"].items()) {
      applies = applies && options.value(condition.key(), Json()) == condition.value();
      conditions += fmt::format(R"( with "{}": {})", condition.key(), condition.value().dump());
    }
    if (!applies) continue;
    throw input_error("{}: '{}'{} needs a {} that offers {}, and '{}' does not", manifest->kind,
                      manifest->name, conditions, other.kind, fmt::join(tables, " or "),
                      other.name);
  }
}

}  // namespace manifork
