// The first records of a text file, under the delimiter that suits them best.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "data/fields.hpp"
#include "data/request.hpp"

namespace manifork {

// Under either decimal mark. A missing value is neither.
bool is_number(std::string_view field);
bool is_text(std::string_view field);

struct Record {
  std::vector<std::string_view> fields;
  size_t begin;
  size_t end;
  Index line;
  Index next_line;

  Index size() const { return std::ssize(fields); }
  Index filled() const { return size() - std::ranges::count(fields, std::string_view()); }
};

// Without comments and empty rows.
struct Sample {
  static Sample of(std::string_view text, const TextFormat& format);

  Sample(std::string_view text, const Dialect& tried, const TextFormat& format);

  // These are data even where a title and a header come first.
  std::span<const Record> later_half() const {
    return std::span(records).subspan(records.size() / 2);
  }

  // High where rows agree on their length and hold much else than text.
  double score() const;

  std::vector<Index> numeric_columns() const;

  Dialect dialect;
  std::vector<Record> records;
  std::string_view last_comment;  // Before the first record.
  Index width = 0;                // The commonest number of fields.
};

}  // namespace manifork
