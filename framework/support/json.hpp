// JSON documents that keep their keys in order.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "manifork/abi/base.h"

namespace manifork {

using Json = nlohmann::ordered_json;

// Comments are allowed; a repeated key and extreme nesting are errors.
Json parse_json(std::string_view text);
Json read_json(const std::filesystem::path& path);

// Indented, with each list of plain values on one line.
std::string format_json(const Json& document);

// A list, or nested rows for a matrix.
Json json_array(const mf_shape& shape, const double* values);

}  // namespace manifork
