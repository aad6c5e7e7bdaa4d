// Bounds on input, far above real use, so that a wrong or damaged file is refused at once.
// docs/data.md lists them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "support/error.hpp"

namespace manifork {
namespace limits {

constexpr size_t json_bytes = 16'000'000;  // Of a job or a manifest.
constexpr size_t json_keys = 1000;         // In one of their objects.
constexpr size_t json_depth = 64;
constexpr size_t line_bytes = 32'000'000;
constexpr Index text_columns = 1'000'000;
constexpr Index array_columns = 10'000'000;
constexpr Index shards = 10'000'000;  // Made from a column's values; the schema bounds a count.

// A gzip file may unpack to the greater of these.
constexpr size_t gzip_bytes = 256'000'000;
constexpr size_t gzip_ratio = 200;

}  // namespace limits

// The bytes that this process may use: as set here, or else by MANIFORK_MEMORY, or else its share
// of what the machine, its control group and its resource limits allow.
double memory_allowance();
void set_memory_allowance(double bytes);  // 0 undoes it.

// "512M", "1.5 GB" or a number of bytes.
double parse_size(std::string_view text);

// Refuses to go on if this many more bytes would exceed the allowance. `use` is the subject of
// "would need".
void require_memory(double bytes, std::string_view use);

}  // namespace manifork
