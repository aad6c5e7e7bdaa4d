// A comparison's records as tables.
#pragma once

#include <string>

#include "report/html.hpp"

namespace manifork {

// For people: rounded, and without the columns in which nothing was measured.
TextTable summary_table(const Json& summary);

// For programs: every digit, a column for each plain value and each metric.
std::string records_csv(const Json& records);

// "8", or "8 random" where the rows differ in how they are assigned.
std::string shards_label(const Json& row, const Json& summary);

}  // namespace manifork
