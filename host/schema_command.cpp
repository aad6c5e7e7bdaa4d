// manifork schema.
#include "command.hpp"
#include "job/job.schema.hpp"
#include "plugins/manifest.schema.hpp"

namespace manifork {
namespace {

// The host refuses keys that a schema does not list, which standard JSON Schema must be told.
void close_objects(Json& schema) {
  if (schema.contains("items")) close_objects(schema["items"]);
  for (const char* key : {"properties", "anyOf", "definitions"}) {
    if (!schema.contains(key)) continue;
    for (Json& part : schema[key]) close_objects(part);
  }
  if (schema.contains("properties")) schema["additionalProperties"] = false;
}

Json named_schema(Json schema, const std::string& name, const Json& described) {
  schema["description"] = described["description"];
  schema["properties"]["name"] = {{"const", name}};
  return schema;
}

// A name, or an object of options. That needs no name if the loss has a default of the kind.
Json schema_of_choices(const Registry& registry, const std::string& kind) {
  Json names = Json::array();
  Json forms = Json::array();
  for (const Registry::Entry& entry : registry.entries()) {
    if (!entry.manifest || entry.manifest->kind != kind) continue;
    Json schema = entry.manifest->choice_schema();
    if (schema["required"].empty()) names.push_back(entry.name);
    if (kind == "loss") schema["required"].push_back("name");
    forms.push_back(named_schema(schema, entry.name, entry.manifest->document));
    for (const auto& [name, preset] : entry.manifest->document["presets"].items()) {
      names.push_back(name);
      forms.push_back(named_schema(schema, name, preset));
      for (const auto& [option, value] : preset["options"].items()) {
        forms.back()["properties"][option] = {{"const", value}};
      }
    }
  }
  forms.insert(forms.begin(), Json{{"enum", names}});
  return {{"anyOf", forms}};
}

Json schema_of_generators(const Registry& registry, bool inherits) {
  Json forms = Json::array();
  for (const Registry::Entry& entry : registry.entries()) {
    if (!entry.manifest) continue;
    for (const auto& [name, generator] : entry.manifest->document["generators"].items()) {
      Json schema = named_schema(entry.manifest->generator_schema(name), name, generator);
      schema["required"].push_back("name");
      if (inherits) schema.erase("required");
      forms.push_back(std::move(schema));
    }
  }
  return forms.empty() ? Json::array({false}) : forms;
}

Json schema_with_plugins(const Registry& registry) {
  Json schema = parse_json(job_schema);
  Json definitions;
  Json& keys = schema["properties"];
  const auto reference = [](const std::string& kind) {
    return Json{{"$ref", "#/definitions/" + kind}};
  };
  for (const char* kind : {"manifold", "loss", "strategy"}) {
    definitions[kind] = schema_of_choices(registry, kind);
    keys[kind]["anyOf"] = Json::array({reference(kind)});
  }
  if (keys.contains("compare")) {
    keys["compare"]["properties"]["strategies"]["items"] = reference("strategy");
  }
  keys["test"]["properties"] = keys["data"]["properties"];
  keys["data"]["properties"]["generate"]["anyOf"] = schema_of_generators(registry, false);
  keys["test"]["properties"]["generate"]["anyOf"] = schema_of_generators(registry, true);
  schema["definitions"] = std::move(definitions);
  return schema;
}

Json schema_of_source_manifests() {
  Json schema = parse_json(manifest_schema);
  Json& required = schema["required"];
  required.erase(std::find(required.begin(), required.end(), "libraries"));  // The build adds it.
  return schema;
}

Action declare_schema(CLI::App& options) {
  const auto* manifest =
      options.add_flag("--manifest")->description("That of a plugin's manifest instead");
  return [=](Session& session) {
    // The name of the dialect; nothing is fetched.
    Json schema = {{"$schema", "http://json-schema.org/draft-07/schema#"}};
    schema.update(*manifest ? schema_of_source_manifests() : schema_with_plugins(session.registry));
    close_objects(schema);
    print(session, stdout, format_json(schema));
    return finished;
  };
}

[[maybe_unused]] const bool has_schema = Command::add(
    90, {"schema", "Print the JSON Schema of a job, with the installed plugins", &declare_schema});

}  // namespace
}  // namespace manifork
