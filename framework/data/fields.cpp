#include "data/fields.hpp"

#include <algorithm>
#include <array>

#include "data/columns.hpp"
#include "support/limits.hpp"

namespace manifork {
namespace {

std::string_view trim(std::string_view text) {
  const auto blank = [](char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  // Text that was pasted from a web page.
  constexpr std::string_view no_break_space = "\xc2\xa0";
  while (text.starts_with(no_break_space)) text.remove_prefix(no_break_space.size());
  while (text.ends_with(no_break_space)) text.remove_suffix(no_break_space.size());
  return text;
}

// The quote that closes the one before `from`, or `end`.
const char* closing_quote(const char* from, const char* end) {
  while (true) {
    from = std::find(from, end, '"');
    if (end - from < 2 || from[1] != '"') return from;
    from += 2;
  }
}

}  // namespace

std::string_view FieldCursor::take() {
  const char* first = skip_blanks(position_);
  if (first != end_ && *first == '"') {
    // Word lists have bare quotes as tokens, so among blanks a quote ends with its line.
    const char* limit = dialect_.delimiter == ' ' ? std::find(first, end_, dialect_.newline) : end_;
    const char* last = closing_quote(first + 1, limit);
    if (last != limit && end_field(last + 1)) {
      lines_ += std::count(first, last, dialect_.newline);
      return trim({first + 1, last});
    }
  }
  const char* last = std::find_if(first, end_, [this](char letter) {
    return letter == dialect_.delimiter || letter == dialect_.newline ||
           (letter == '\t' && dialect_.delimiter == ' ');
  });
  end_field(last);
  return trim({first, last});
}

bool FieldCursor::at_hash() const {
  const std::string_view rest(skip_blanks(position_), end_);
  constexpr std::array errors{"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",  "#NAME?",
                              "#NUM!", "#NULL!",  "#SPILL!", "#CALC!", "#ERROR!"};
  return rest.starts_with('#') &&
         std::ranges::none_of(errors, [&](const char* error) { return rest.starts_with(error); });
}

std::string_view FieldCursor::take_line() {
  const char* first = position_;
  const char* last = std::find(first, end_, dialect_.newline);
  end_field(last);
  return {first, last};
}

std::vector<std::string_view> FieldCursor::take_record() {
  std::vector<std::string_view> fields{take()};
  while (!record_ended_) fields.push_back(take());
  return fields;
}

std::string too_long_line() {
  return fmt::format("longer than the limit of {} MB", limits::line_bytes / 1'000'000);
}

CellKind read_cell(std::string_view field, char decimal, double& value) {
  std::string with_point;
  std::string_view digits = field;
  if (decimal == ',') {
    if (field.find('.') != std::string_view::npos) return CellKind::text;
    with_point = field;
    std::ranges::replace(with_point, ',', '.');
    digits = with_point;
  }
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  const char* end = digits.data() + digits.size();
  const auto [after, problem] = std::from_chars(digits.data(), end, value);
  if (after == end && problem == std::errc::result_out_of_range) return CellKind::not_finite;
  if (after == end && problem == std::errc()) {
    if (std::isnan(value)) return CellKind::missing;
    return std::isfinite(value) ? CellKind::number : CellKind::not_finite;
  }
  constexpr std::array<std::string_view, 7> marks{"", "NA", "N/A", "#N/A", "<NA>", "null", "none"};
  const auto is_mark = [&](std::string_view mark) { return same_name(field, mark); };
  return std::ranges::any_of(marks, is_mark) ? CellKind::missing : CellKind::text;
}

std::string unescape(std::string_view field) {
  std::string text;
  for (size_t i = 0; i < field.size(); ++i) {
    text += field[i];
    if (field.substr(i).starts_with("\"\"")) ++i;
  }
  return text;
}

}  // namespace manifork
