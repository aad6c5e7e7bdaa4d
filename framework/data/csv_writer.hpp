// Writes CSV that reads back exactly and is safe to open in a spreadsheet.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "manifork/arrays.hpp"

namespace manifork {

// Text that a spreadsheet would run as a formula gets an apostrophe in front.
void append_csv_text(std::string& out, std::string_view text);

// With the fewest digits that give the same double back.
void append_csv_number(std::string& out, double value);

std::string csv_header(const std::vector<std::string>& names);

// With `ids`, each row starts with its own.
std::string csv_rows(mf::BatchView rows, const std::vector<std::string>* ids = nullptr);

}  // namespace manifork
