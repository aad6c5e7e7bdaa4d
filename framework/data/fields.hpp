// Splits delimited text into fields, and reads a field as a number.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.hpp"

namespace manifork {

struct Dialect {
  char delimiter = ',';  // A space means any run of spaces and tabs.
  char decimal = '.';
  char newline = '\n';
};

// Walks through text one field at a time. Blanks around a field do not count, and quotes protect
// delimiters and line breaks. A quote that does not enclose a whole field is an ordinary letter.
class FieldCursor {
 public:
  FieldCursor(const Dialect& dialect, const char* position, const char* end)
      : dialect_(dialect), position_(position), end_(end) {}

  const char* position() const { return position_; }
  Index lines_passed() const { return lines_; }
  bool at_end() const { return position_ == end_; }

  // Whether the last field that was taken ended its record.
  bool record_ended() const { return record_ended_; }

  // Without its quotes. Doubled quotes inside stay doubled.
  std::string_view take();

  // The fast paths. Each takes the field only if it is a bare number: a finite one,
  bool take_number(double& value) {
    if (dialect_.decimal != '.') return take_comma_number(value);
    const auto [after, problem] = std::from_chars(position_, end_, value);
    return problem == std::errc() && std::isfinite(value) && end_number(after);
  }

  // or a whole one below `limit`, with no sign and no leading zero.
  bool take_whole_number(uint32_t& value, uint32_t limit) {
    const auto [after, problem] = std::from_chars(position_, end_, value);
    return problem == std::errc() && value < limit &&
           (*position_ != '0' || after == position_ + 1) && end_number(after);
  }

  // At the start of a record: whether its line starts with #, other than as a spreadsheet's
  // #N/A or #DIV/0! does.
  bool at_hash() const;

  // Takes the rest of the line whatever it holds.
  std::string_view take_line();

  std::vector<std::string_view> take_record();

 private:
  bool is_blank(char letter) const {
    if (letter == '\t') return dialect_.delimiter != '\t';
    return letter == ' ' || (letter == '\r' && dialect_.newline != '\r');
  }

  const char* skip_blanks(const char* from) const {
    while (from != end_ && is_blank(*from)) ++from;
    return from;
  }

  bool take_comma_number(double& value) {
    std::array<char, 32> digits;
    if (dialect_.delimiter == ',' || end_ - position_ < std::ssize(digits)) return false;
    std::copy_n(position_, digits.size(), digits.begin());
    for (char& letter : digits) letter = letter == ',' ? '.' : letter == '.' ? ',' : letter;
    const auto [after, problem] = std::from_chars(digits.begin(), digits.end(), value);
    return problem == std::errc() && std::isfinite(value) &&
           end_number(position_ + (after - digits.begin()));
  }

  bool end_number(const char* after) {
    if (after == end_ || *after != dialect_.delimiter || *after == ' ') return end_field(after);
    position_ = after + 1;
    record_ended_ = false;
    return true;
  }

  // Moves past the delimiter or the line end that follows `after`, if one does.
  bool end_field(const char* after) {
    const char* next = skip_blanks(after);
    const bool line_ends = next == end_ || *next == dialect_.newline;
    if (line_ends || *next == dialect_.delimiter) {
      position_ = next == end_ ? next : next + 1;
    } else if (dialect_.delimiter == ' ' && next != after) {
      position_ = next;
    } else {
      return false;
    }
    record_ended_ = line_ends;
    lines_ += line_ends ? 1 : 0;
    return true;
  }

  Dialect dialect_;
  const char* position_;
  const char* end_;
  Index lines_ = 0;
  bool record_ended_ = true;
};

std::string too_long_line();

enum class CellKind { number, missing, not_finite, text };

// Missing are an empty field, NA, NaN, N/A, null and their like.
CellKind read_cell(std::string_view field, char decimal, double& value);

// The text that a field stands for, with doubled quotes made single.
std::string unescape(std::string_view field);

}  // namespace manifork
