#include "data/text_sample.hpp"

#include <functional>
#include <map>

#include "support/limits.hpp"

namespace manifork {
namespace {

CellKind kind_of(std::string_view field, char decimal) {
  double ignored = 0;
  return read_cell(field, decimal, ignored);
}

Record take_record(FieldCursor& cursor, std::string_view text) {
  const auto offset = [&] { return static_cast<size_t>(cursor.position() - text.data()); };
  Record record{{}, offset(), 0, cursor.lines_passed() + 1, 0};
  do {
    record.fields.push_back(cursor.take());
    if (record.size() > limits::text_columns) {
      throw input_error("line {}: more columns than the limit of {}", record.line,
                        limits::text_columns);
    }
  } while (!cursor.record_ended());
  record.end = offset();
  record.next_line = cursor.lines_passed() + 1;
  return record;
}

bool has_header(const Sample& sample) {
  return std::ranges::any_of(sample.records, [&](const Record& record) {
    return record.size() == sample.width && std::ranges::none_of(record.fields, is_number);
  });
}

// A wrong delimiter can score well, by leaving one long text or by finding numbers inside names.
// So against an earlier one that leaves numbers too, it needs more than its score.
bool beats(const Sample& later, const Sample& earlier) {
  const auto values_in_a_row = [](const Sample& sample) {
    return sample.score() * static_cast<double>(sample.width);
  };
  if (later.width <= 1 || later.score() <= earlier.score()) return false;
  if (earlier.width == 1 || later.score() > 1 || values_in_a_row(earlier) < 0.5) return true;
  if (later.dialect.delimiter == ' ' && earlier.dialect.delimiter != ',') return false;
  return values_in_a_row(later) > values_in_a_row(earlier) + 0.01 &&
         (has_header(later) || !has_header(earlier));
}

}  // namespace

bool is_number(std::string_view field) {
  return kind_of(field, '.') == CellKind::number || kind_of(field, ',') == CellKind::number;
}

bool is_text(std::string_view field) {
  return kind_of(field, '.') == CellKind::text && kind_of(field, ',') == CellKind::text;
}

Sample Sample::of(std::string_view text, const TextFormat& format) {
  const std::string_view head = text.substr(0, limits::line_bytes);
  const bool old_mac = head.find('\n') == std::string_view::npos && head.find('\r') < head.size();
  const auto sample = [&](char delimiter) {
    return Sample(text, {delimiter, '.', old_mac ? '\r' : '\n'}, format);
  };
  if (format.delimiter) return sample(*format.delimiter);
  // One column, unless a delimiter does better. Of equals the earlier wins.
  Sample best = sample('\0');
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    if (delimiter == format.decimal && best.score() > 0.5) continue;
    Sample other = sample(delimiter);
    if (beats(other, best)) best = std::move(other);
  }
  return best;
}

Sample::Sample(std::string_view text, const Dialect& tried, const TextFormat& format)
    : dialect(tried) {
  constexpr size_t enough_records = 200;
  constexpr size_t enough_bytes = 1 << 18;
  const char* end = text.data() + text.size();
  FieldCursor cursor(dialect, text.data() + (text.starts_with("\xef\xbb\xbf") ? 3 : 0), end);
  while (!cursor.at_end() && records.size() < enough_records &&
         (records.size() < 8 || records.back().end - records[0].begin < enough_bytes)) {
    const std::string_view ahead(cursor.position(), end);
    if (ahead.size() > limits::line_bytes &&
        ahead.substr(0, limits::line_bytes).find(dialect.newline) == std::string_view::npos) {
      throw input_error("line {}: {}", cursor.lines_passed() + 1, too_long_line());
    }
    if (cursor.lines_passed() < format.skip) {
      cursor.take_line();
    } else if (format.comments != false && cursor.at_hash()) {
      const std::string_view line = cursor.take_line();
      if (records.empty()) last_comment = line.substr(line.find('#') + 1);
    } else if (Record record = take_record(cursor, text); record.filled() > 0) {
      records.push_back(std::move(record));
    }
  }
  std::map<Index, Index> votes;
  for (const Record& record : later_half()) {
    if (++votes[record.size()] > votes[width]) width = record.size();
  }
}

double Sample::score() const {
  double total = 0;
  for (const Record& record : later_half()) {
    if (record.size() != width) continue;
    const auto values = std::ranges::count_if(record.fields, std::not_fn(is_text));
    total += static_cast<double>(values) / static_cast<double>(width) + (width > 1 ? 1e-6 : 0);
  }
  return total / static_cast<double>(std::max<size_t>(later_half().size(), 1));
}

std::vector<Index> Sample::numeric_columns() const {
  std::vector<Index> columns;
  for (Index column = 0; column < width; ++column) {
    Index balance = 0;
    for (const Record& record : later_half()) {
      if (record.size() != width) continue;
      if (is_number(record.fields[column])) balance += 2;
      if (is_text(record.fields[column])) balance -= 1;
    }
    if (balance > 0) columns.push_back(column);
  }
  return columns;
}

}  // namespace manifork
