#include "data/text_layout.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <span>

#include "support/text.hpp"

namespace manifork {
namespace {

struct Record {
  std::vector<std::string_view> fields;
  size_t begin;
  size_t end;
  Index line;
  Index next_line;

  Index size() const { return std::ssize(fields); }
  Index filled() const { return size() - std::ranges::count(fields, std::string_view()); }
};

CellKind kind_of(std::string_view field, char decimal) {
  double ignored = 0;
  return read_cell(field, decimal, ignored);
}

bool is_number(std::string_view field) {
  return kind_of(field, '.') == CellKind::number || kind_of(field, ',') == CellKind::number;
}

bool is_text(std::string_view field) {
  return kind_of(field, '.') == CellKind::text && kind_of(field, ',') == CellKind::text;
}

// The first records under one dialect, without comments and empty rows.
struct Sample {
  Sample(std::string_view text, size_t start, const Dialect& tried, bool comments)
      : dialect(tried) {
    constexpr size_t enough_records = 200;
    constexpr size_t enough_bytes = 1 << 18;
    FieldCursor cursor(dialect, text.data() + start, text.data() + text.size());
    const auto offset = [&] { return static_cast<size_t>(cursor.position() - text.data()); };
    while (!cursor.at_end() && records.size() < enough_records &&
           (records.size() < 8 || offset() - records[0].begin < enough_bytes)) {
      if (comments && cursor.at_hash()) {
        const std::string_view line = cursor.take_line();
        if (records.empty()) last_comment = line.substr(line.find('#') + 1);
        continue;
      }
      Record record{{}, offset(), 0, cursor.lines_passed() + 1, 0};
      record.fields = cursor.take_record();
      record.end = offset();
      record.next_line = cursor.lines_passed() + 1;
      if (record.filled() > 0) records.push_back(std::move(record));
    }
    std::map<Index, Index> votes;
    for (const Record& record : later_half()) {
      if (++votes[record.size()] > votes[width]) width = record.size();
    }
  }

  // These are data even where a title and a header come first.
  std::span<const Record> later_half() const {
    return std::span(records).subspan(records.size() / 2);
  }

  // High where rows agree on their length and hold much else than text.
  double score() const {
    double total = 0;
    for (const Record& record : later_half()) {
      if (record.size() != width) continue;
      const auto values = std::ranges::count_if(record.fields, std::not_fn(is_text));
      total += static_cast<double>(values) / static_cast<double>(width) + (width > 1 ? 1e-6 : 0);
    }
    return total / static_cast<double>(std::max<size_t>(later_half().size(), 1));
  }

  std::vector<Index> numeric_columns() const {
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

  Dialect dialect;
  std::vector<Record> records;
  std::string_view last_comment;  // Before the first record.
  Index width = 0;                // The commonest number of fields.
};

Sample sample_best_dialect(std::string_view text, const TextFormat& format) {
  const size_t start = text.starts_with("\xef\xbb\xbf") ? 3 : 0;
  const std::string_view head = text.substr(0, 1 << 22);
  const bool old_mac = head.find('\n') == std::string_view::npos && head.find('\r') < head.size();
  const auto sample = [&](char delimiter) {
    return Sample(text, start, {delimiter, '.', old_mac ? '\r' : '\n'},
                  format.comments.value_or(true));
  };
  if (format.delimiter) return sample(*format.delimiter);
  // One column, unless a delimiter does better. Of equals the earlier wins.
  Sample best = sample('\0');
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    if (delimiter == format.decimal && best.score() > 0.5) continue;
    Sample other = sample(delimiter);
    if (other.width > 1 && other.score() > best.score()) best = std::move(other);
  }
  return best;
}

class HeaderFinder {
 public:
  HeaderFinder(const Sample& sample, const DataRequest& request)
      : sample_(sample),
        records_(sample.records),
        wanted_(named_columns(request.selection)),
        numeric_(sample.numeric_columns()) {
    // Where the job names positions, only those columns tell data from a header.
    std::vector<Index> chosen;
    for (const Column& column : request.selection.columns) {
      const auto* position = std::get_if<Index>(&column);
      if (position != nullptr && std::ranges::binary_search(numeric_, *position)) {
        chosen.push_back(*position);
      }
    }
    if (!chosen.empty()) numeric_ = chosen;
  }

  // The first record that may be data. All before it are titles or a header.
  auto first_data() const {
    return std::ranges::find_if(records_, [&](const Record& record) {
      const Index numbers = count(record, is_number);
      if (record.size() == sample_.width && count(record, is_text) == 0 &&
          2 * record.filled() > sample_.width) {
        return !numeric_.empty();
      }
      return numbers > 0 && !is_caption(record);
    });
  }

  const Record* find(std::optional<bool> stated) const {
    if (stated == false || records_.empty()) return nullptr;
    for (const Record& record : records_) {
      if (!wanted_.empty() && names_all(record.fields)) return &record;
    }
    const Record* fullest = nullptr;
    for (const Record& record : std::span(records_.begin(), first_data())) {
      const bool fits = record.size() + 1 >= sample_.width && record.filled() <= sample_.width &&
                        (2 * record.filled() >= sample_.width || numeric_.empty());
      if (fits && count(record, is_number) == 0 &&
          (fullest == nullptr || record.filled() > fullest->filled())) {
        fullest = &record;
      }
    }
    if (fullest != nullptr || first_data() == records_.end()) return fullest;
    return stated == true || numbers_its_columns(*first_data()) ? &*first_data() : nullptr;
  }

  bool names_all(const std::vector<std::string_view>& fields) const {
    return !wanted_.empty() && std::ranges::all_of(wanted_, [&](const std::string& name) {
      return std::ranges::any_of(fields, [&](auto field) { return same_name(field, name); });
    });
  }

 private:
  Index count(const Record& record, bool (*test)(std::string_view)) const {
    return std::ranges::count_if(numeric_, [&](Index column) {
      return column < record.size() && test(record.fields[column]);
    });
  }

  // "Survey 2024" or "Year,2024,,": a short line that opens with a word, above a header.
  bool is_caption(const Record& record) const {
    const auto is_header = [&](const Record& other) {
      return other.size() == sample_.width && count(other, is_text) == std::ssize(numeric_);
    };
    const Record* last = std::min(&record + 6, records_.data() + records_.size());
    return is_text(record.fields[0]) && record.filled() != sample_.width &&
           std::any_of(&record + 1, last, is_header);
  }

  // pandas names an array's columns 0, 1, 2, after an empty name for the row labels if it has any.
  bool numbers_its_columns(const Record& record) const {
    const Index labels = record.fields[0].empty() ? 1 : 0;
    for (Index column = labels; column < record.size(); ++column) {
      if (record.fields[column] != std::to_string(column - labels)) return false;
    }
    if (labels == 1) return record.size() > 1;
    const auto has_fraction = [](const Record& other) {
      return std::ranges::all_of(other.fields, [](std::string_view field) {
        return field.find_first_of(".,") != std::string_view::npos;
      });
    };
    const std::span rest(&record + 1, records_.data() + records_.size());
    if (record.size() < 3 || rest.empty() || !std::ranges::all_of(rest, has_fraction)) return false;
    throw input_error(R"(line {}: 0, 1, 2, ... may be a header or a row; set "header" in data)",
                      record.line);
  }

  const Sample& sample_;
  const std::vector<Record>& records_;
  std::vector<std::string> wanted_;
  std::vector<Index> numeric_;
};

// 1,234 may be a thousand and more.
bool could_group_thousands(std::string_view field) {
  if (field.starts_with('-')) field.remove_prefix(1);
  const size_t comma = field.find(',');
  return comma >= 1 && comma <= 3 && field[0] != '0' && field.size() == comma + 4;
}

char detect_decimal(const Sample& sample, const TextLayout& layout, const Selection& selection) {
  const ColumnPositions positions = find_columns(selection, layout.names, layout.width);
  std::vector<Index> columns = positions.values;
  if (positions.weights) columns.push_back(*positions.weights);
  const Record* doubtful = nullptr;
  std::string_view example;
  for (const Record& record : sample.records) {
    if (record.begin < layout.body || record.size() < layout.width) continue;
    for (const Index column : columns) {
      const std::string_view field = record.fields[column];
      if (!is_number(field)) continue;
      if (field.find('.') != std::string_view::npos) return '.';
      if (field.find(',') == std::string_view::npos) continue;
      if (layout.dialect.delimiter == ';' || !could_group_thousands(field)) return ',';
      if (doubtful == nullptr) std::tie(doubtful, example) = std::pair(&record, field);
    }
  }
  if (doubtful == nullptr) return '.';
  throw input_error(
      R"(line {}: the comma in {} may mark decimals or thousands; set "decimal": "," in data, )"
      "or save the file without thousands separators",
      doubtful->line, in_quotes(example));
}

// "height", then "1,75": one column with decimal commas, or a title over two columns.
void refuse_lone_decimal_column(const Sample& sample, const Record& first_data) {
  const bool whole_pairs =
      std::all_of(&first_data, sample.records.data() + sample.records.size(), [](const Record& r) {
        return r.size() <= 2 && std::ranges::all_of(r.fields, [](std::string_view field) {
                 return field.find_first_not_of("-0123456789") == std::string_view::npos;
               });
      });
  if (sample.dialect.delimiter == ',' && sample.width == 2 && whole_pairs &&
      &first_data != sample.records.data() && (&first_data - 1)->size() == 1) {
    throw input_error(R"(line {}: the comma may divide two columns or mark the decimals of one; )"
                      R"(set "delimiter" or "decimal" in data)",
                      first_data.line);
  }
}

std::vector<std::string> names_of(const std::vector<std::string_view>& fields) {
  std::vector<std::string> names(fields.size());
  std::ranges::transform(fields, names.begin(), unescape);
  return names;
}

}  // namespace

TextLayout detect_layout(std::string_view text, const DataRequest& request) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw input_error("expected UTF-8 text, found UTF-16; save the file as UTF-8");
  }
  if (text.substr(0, 1024).find('\0') != std::string_view::npos) {
    throw input_error(
        "expected delimited UTF-8 text or .npy, found {}",
        text.starts_with("PK") ? "a zip archive, as .xlsx and .npz are" : "binary data");
  }
  const Sample sample = sample_best_dialect(text, request.format);
  TextLayout layout{sample.dialect, {}, sample.width, sample.width, text.size()};
  if (sample.records.empty()) return layout;

  const HeaderFinder finder(sample, request);
  const auto first_data = finder.first_data();
  const bool has_data = first_data != sample.records.end();
  if (has_data && !request.format.delimiter) refuse_lone_decimal_column(sample, *first_data);
  if (const Record* header = finder.find(request.format.header)) {
    layout.names = names_of(header->fields);
    layout.body = header->end;
    layout.body_line = header->next_line;
  } else {
    const Record& first =
        has_data && request.format.header != false ? *first_data : sample.records[0];
    layout.body = first.begin;
    layout.body_line = first.line;
    // numpy.savetxt writes its header as a comment.
    const std::string_view comment = sample.last_comment;
    const auto fields =
        FieldCursor(sample.dialect, comment.data(), comment.data() + comment.size()).take_record();
    if (std::ssize(fields) == sample.width && finder.names_all(fields)) {
      layout.names = names_of(fields);
    }
  }

  const auto is_used = [&](Index column) {
    return std::ranges::any_of(sample.records, [&](const Record& record) {
      return record.end >= layout.body && column < record.size() &&
             !record.fields[column].empty() &&
             (record.size() == sample.width || record.end == layout.body);
    });
  };
  while (layout.width > 1 && !is_used(layout.width - 1)) --layout.width;
  if (!layout.names.empty()) {
    // R writes no name above its row labels.
    if (std::ssize(layout.names) + 1 == layout.width) layout.names.insert(layout.names.begin(), "");
    while (std::ssize(layout.names) > layout.width && layout.names.back().empty()) {
      layout.names.pop_back();
    }
    layout.width = std::ssize(layout.names);
    layout.widest = std::max(layout.widest, layout.width);
  }
  layout.dialect.decimal = request.format.decimal
                               ? *request.format.decimal
                               : detect_decimal(sample, layout, request.selection);
  return layout;
}

}  // namespace manifork
