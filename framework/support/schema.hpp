// Checks a value against the part of JSON Schema that jobs and manifests are described in: type,
// enum, anyOf (chosen by type), the four bounds, items, minItems, maxItems, properties, required
// and default. Unlike a general validator it says what was expected and suggests names.
#pragma once

#include <string>

#include "support/json.hpp"

namespace manifork {

// The value with its defaults filled in. `key` is its place, such as "data.columns". An object
// with listed properties may have no others.
Json conform(const Json& value, const Json& schema, const std::string& key);

// In words: "an integer of at least 1".
std::string describe_schema(const Json& schema);

}  // namespace manifork
