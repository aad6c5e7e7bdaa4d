#include "support/schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "support/error.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

bool is_whole(const Json& value) {
  if (value.is_number_integer()) return true;
  return value.is_number() && std::abs(value.get<double>()) <= 0x1p53 &&
         std::floor(value.get<double>()) == value.get<double>();
}

bool has_type(const Json& value, const Json& schema) {
  if (schema.contains("enum")) return value.is_string();
  if (!schema.contains("type")) return true;
  return schema["type"] == "integer" ? is_whole(value) : schema["type"] == value.type_name();
}

bool within_bounds(const Json& value, const Json& schema) {
  constexpr double none = std::numeric_limits<double>::infinity();
  if (value.is_array()) {
    const auto size = static_cast<double>(value.size());
    return size >= schema.value("minItems", 0.0) && size <= schema.value("maxItems", none);
  }
  if (!value.is_number()) return true;
  const auto number = value.get<double>();
  return number >= schema.value("minimum", -none) && number <= schema.value("maximum", none) &&
         number > schema.value("exclusiveMinimum", -none) &&
         number < schema.value("exclusiveMaximum", none);
}

std::string describe_value(const Json& value) {
  if (value.is_string()) return "the text " + in_quotes(value.get_ref<const std::string&>());
  if (value.is_array()) return "a list of " + counted(std::ssize(value), "item");
  return value.is_object() ? "an object" : value.dump();
}

std::string prefix(const std::string& key) { return key.empty() ? "" : key + ": "; }

[[noreturn]] void refuse(const Json& value, const Json& schema, const std::string& key) {
  std::string hint;
  if (schema.contains("enum") && value.is_string()) {
    hint = suggest(value.get<std::string>(), schema["enum"]);
    if (!hint.ends_with('?')) hint.clear();
  }
  throw input_error("{}expected {}, found {}{}", prefix(key), describe_schema(schema),
                    describe_value(value), hint);
}

Json conform_object(const Json& value, const Json& schema, const std::string& key) {
  const Json& properties = schema["properties"];
  for (const auto& given : value.items()) {
    if (properties.contains(given.key())) continue;
    std::vector<std::string> names;
    for (const auto& property : properties.items()) names.push_back(property.key());
    throw input_error("{}unknown key {}{}", prefix(key), in_quotes(given.key()),
                      suggest(given.key(), names));
  }
  for (const Json& name : schema.value("required", Json::array())) {
    if (value.contains(name)) continue;
    throw input_error("{}the key '{}' is missing; expected {}", prefix(key),
                      name.get<std::string>(), describe_schema(properties[name]));
  }
  Json result = Json::object();
  for (const auto& [name, property] : properties.items()) {
    if (!value.contains(name) && !property.contains("default")) continue;
    result[name] = conform(value.contains(name) ? value[name] : property["default"], property,
                           key.empty() ? name : fmt::format("{}.{}", key, name));
  }
  return result;
}

std::string describe_bounds(const Json& schema) {
  std::vector<std::string> bounds;
  for (const auto& [keyword, words] : {std::pair{"minimum", "of at least {}"},
                                       {"exclusiveMinimum", "above {}"},
                                       {"maximum", "up to {}"},
                                       {"exclusiveMaximum", "below {}"},
                                       {"minItems", "of length at least {}"},
                                       {"maxItems", "of length up to {}"}}) {
    if (schema.contains(keyword)) {
      bounds.push_back(fmt::format(fmt::runtime(words), schema[keyword].get<double>()));
    }
  }
  return bounds.empty() ? "" : fmt::format(" {}", fmt::join(bounds, " and "));
}

}  // namespace

Json conform(const Json& value, const Json& schema, const std::string& key) {
  if (schema.contains("anyOf")) {
    for (const Json& choice : schema["anyOf"]) {
      if (has_type(value, choice)) return conform(value, choice, key);
    }
    refuse(value, schema, key);
  }
  if (!has_type(value, schema) || !within_bounds(value, schema)) refuse(value, schema, key);
  if (schema.contains("enum") &&
      std::find(schema["enum"].begin(), schema["enum"].end(), value) == schema["enum"].end()) {
    refuse(value, schema, key);
  }
  if (value.is_number_float() && schema.value("type", "") == "integer") return value.get<int64_t>();
  if (value.is_object() && schema.contains("properties")) return conform_object(value, schema, key);
  if (value.is_array() && schema.contains("items")) {
    Json result = Json::array();
    for (const Json& item : value) {
      result.push_back(conform(item, schema["items"], fmt::format("{}[{}]", key, result.size())));
    }
    return result;
  }
  return value;
}

std::string describe_schema(const Json& schema) {
  std::vector<std::string> choices;
  for (const Json& choice : schema.value("anyOf", Json::array())) {
    choices.push_back(describe_schema(choice));
  }
  for (const Json& choice : schema.value("enum", Json::array())) choices.push_back(choice.dump());
  if (!choices.empty()) return fmt::format("{}", fmt::join(choices, " or "));

  static const Json nouns = {{"integer", "an integer"}, {"number", "a number"},
                             {"string", "a text"},      {"boolean", "true or false"},
                             {"array", "a list"},       {"object", "an object"}};
  return nouns.value(schema.value("type", ""), "a value") + describe_bounds(schema);
}

}  // namespace manifork
