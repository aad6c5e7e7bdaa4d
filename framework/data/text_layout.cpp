#include "data/text_layout.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <span>

#include "data/text_sample.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

// R writes no name above its row labels, which are texts or numbers in quotes.
bool has_row_labels(std::span<const Record> rows) {
  return std::ranges::all_of(rows, [](const Record& row) {
    const std::string_view label = row.fields[0];
    return !is_number(label) || *(label.data() - 1) == '"';
  });
}

// "1O", "5%" or "?", which are more likely damaged numbers than names.
bool resembles_number(std::string_view field) {
  for (const std::string_view sign : {"-", "+", "\u2212"}) {
    if (field.starts_with(sign)) field.remove_prefix(sign.size());
  }
  const auto letters = std::ranges::count_if(
      field, [](unsigned char letter) { return std::isalpha(letter) != 0 || letter >= 0x80; });
  return letters == 0 || (letters == 1 && field[0] >= '0' && field[0] <= '9');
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
      if (names_all(record.fields)) return &record;
      // A header further down must not turn the rows above it into a title.
      const bool whole_row = record.size() == sample_.width && record.filled() == sample_.width;
      if (whole_row && !numeric_.empty() && count(record, is_number) == std::ssize(numeric_) &&
          !is_text(record.fields[0])) {
        break;
      }
    }
    const Record* fullest = nullptr;
    for (const Record& record : std::span(records_.begin(), first_data())) {
      if (!could_be_header(record)) continue;
      // Of equals the first is the header, unless an empty line sets it apart as a title.
      const Index apart = fullest != nullptr && record.line > (&record - 1)->next_line ? 1 : 0;
      if (fullest == nullptr || record.filled() + apart > fullest->filled()) fullest = &record;
    }
    if (fullest != nullptr && !stated && !numeric_.empty() &&
        count(*fullest, resembles_number) == std::ssize(numeric_)) {
      throw input_error(R"(line {}: {} may be a name or a damaged number; set "header" in data)",
                        fullest->line, in_quotes(fullest->fields[numeric_[0]]));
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

  bool could_be_header(const Record& record) const {
    // One field over two columns is a title, unless R wrote them.
    const bool long_enough = record.size() >= sample_.width ||
                             (record.size() + 1 == sample_.width &&
                              (record.size() > 1 || has_row_labels(sample_.later_half())));
    return long_enough && record.filled() <= sample_.width && count(record, is_number) == 0 &&
           (2 * record.filled() >= sample_.width || numeric_.empty());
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

char detect_decimal(std::span<const Record> rows, char delimiter,
                    const ColumnPositions& positions) {
  std::vector<Index> columns = positions.values;
  if (positions.weights) columns.push_back(*positions.weights);
  const Record* doubtful = nullptr;
  std::string_view example;
  for (const Record& record : rows) {
    for (const Index column : columns) {
      if (column >= record.size()) continue;
      const std::string_view field = record.fields[column];
      if (!is_number(field)) continue;
      if (field.find('.') != std::string_view::npos) return '.';
      if (field.find(',') == std::string_view::npos) continue;
      if (delimiter == ';' || !could_group_thousands(field)) return ',';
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

// Columns are taken in the file's order unless the job names them. Fractions show a wrong order.
void refuse_fractions_as_labels(std::span<const Record> rows, const TextLayout& layout,
                                const std::vector<Index>& labels) {
  for (const Record& row : rows) {
    for (const Index column : labels) {
      double number = 0;
      if (column < row.size() &&
          read_cell(row.fields[column], layout.dialect.decimal, number) == CellKind::number &&
          number != std::floor(number)) {
        throw input_error("line {}, {}: {} would be read as an id; give the order in data.columns",
                          row.line, describe_column(layout.names, column),
                          in_quotes(row.fields[column]));
      }
    }
  }
}

// Leaves out what only trailing delimiters make, and lets the header decide the width.
void settle_width(const Sample& sample, std::span<const Record> rows, TextLayout& layout) {
  Index used = 1;
  for (const Record& record : sample.records) {
    if (record.end < layout.body || (record.size() != sample.width && record.end != layout.body)) {
      continue;
    }
    for (Index column = used; column < std::min(record.size(), sample.width); ++column) {
      if (!record.fields[column].empty()) used = column + 1;
    }
  }
  layout.width = used;
  if (layout.names.empty()) return;
  if (std::ssize(layout.names) + 1 == used && has_row_labels(rows)) {
    layout.names.insert(layout.names.begin(), "");
  }
  while (std::ssize(layout.names) > used && layout.names.back().empty()) layout.names.pop_back();
  // Rows that are longer than their header are then refused, whichever columns are read.
  if (std::ssize(layout.names) < used) layout.widest = 0;
  layout.width = std::ssize(layout.names);
  layout.widest = std::max(layout.widest, layout.width);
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
    throw input_error("expected delimited UTF-8 text, .npy or HDF5, found {}",
                      text.starts_with("PAR1") ? "Parquet"
                      : text.starts_with("PK") ? "a zip archive, as .xlsx and .npz are"
                                               : "binary data");
  }
  const Sample sample = Sample::of(text, request.format);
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
    if (has_data && header + 1 < &*first_data) layout.second_header_line = (header + 1)->line;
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

  const std::span rows(std::ranges::lower_bound(sample.records, layout.body, {}, &Record::begin),
                       sample.records.end());
  settle_width(sample, rows, layout);
  const ColumnPositions positions = find_columns(request.selection, layout.names, layout.width);
  layout.dialect.decimal = request.format.decimal
                               ? *request.format.decimal
                               : detect_decimal(rows, layout.dialect.delimiter, positions);
  if (request.selection.columns.empty() && request.selection.leading_labels > 0) {
    refuse_fractions_as_labels(rows, layout, positions.labels);
  }
  return layout;
}

}  // namespace manifork
