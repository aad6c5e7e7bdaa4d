// JSON documents that keep their keys in order.
#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "manifork/abi/base.h"

namespace manifork {

using Json = nlohmann::ordered_json;

// Comments are allowed; a repeated key and extreme nesting are errors.
Json parse_json(std::string_view text);

// A job or a manifest, whose size is limited too.
Json read_json(const std::filesystem::path& path);

// Some keys of an object that may be very large, such as a result.
Json read_json_keys(const std::filesystem::path& path, const std::vector<std::string>& keys);

Json parse_cbor(std::string_view bytes);

// Indented, with each list of plain values on one line.
std::string format_json(const Json& document);

// The same text in parts, for a document that may be large.
using TextSink = std::function<void(std::string_view)>;
void write_json(const Json& document, const TextSink& sink);

// A list, or nested rows for a matrix.
Json json_array(const mf_shape& shape, const double* values);

}  // namespace manifork
