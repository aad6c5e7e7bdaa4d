#include "data/text_chunk.hpp"

#include <algorithm>

#include "support/limits.hpp"
#include "support/text.hpp"

namespace manifork {

ChunkParser::ChunkParser(std::string_view text, const TextLayout& layout,
                         const ColumnPositions& positions, const DataRequest& request,
                         Index file_index)
    : text_(text),
      layout_(layout),
      request_(request),
      file_index_(file_index),
      width_(std::ssize(positions.values)),
      label_count_(std::ssize(positions.labels)),
      weighted_(positions.weights.has_value()),
      slots_(layout.width, unused) {
  for (Index slot = 0; slot < width_; ++slot) slots_[positions.values[slot]] = slot;
  if (weighted_) slots_[*positions.weights] = width_;
  for (Index k = 0; k < label_count_; ++k) slots_[positions.labels[k]] = width_ + 1 + k;
}

TextChunk ChunkParser::parse(size_t begin, size_t limit) const {
  TextChunk chunk;
  chunk.begin = begin;
  FieldCursor cursor(layout_.dialect, text_.data() + begin, text_.data() + text_.size());
  // Rows are parsed into a buffer that stays in the cache, and copied out once at their true size.
  thread_local std::vector<double> buffer;
  std::vector<Label> labels(label_count_);
  std::vector<LabelRunBuilder> builders(label_count_);
  Index line = 0;
  try {
    while (cursor.position() < text_.data() + limit) {
      line = cursor.lines_passed();
      const auto needed = static_cast<size_t>((chunk.rows + 1) * width_ + 1);
      if (buffer.size() < needed) buffer.resize(2 * needed);
      double* row = &buffer[chunk.rows * width_];
      const char opening = *cursor.position();
      if (opening <= '#' && request_.format.comments != false && cursor.at_hash()) {
        skip_comment(cursor, row, labels.data());
      } else if (const Row kind = parse_record(cursor, row, labels.data()); kind == Row::complete) {
        if (weighted_) chunk.weights.push_back(row[width_]);
        for (Index k = 0; k < label_count_; ++k) {
          if (labels[k].text.empty()) {
            builders[k].add_small(labels[k].number);
          } else if (!builders[k].add(labels[k].text)) {
            throw input_error(": expected UTF-8 text, found {}; save the file as UTF-8",
                              in_quotes(labels[k].text));
          }
        }
        chunk.places.mark(chunk.rows++, {file_index_, line});
      } else if (kind == Row::incomplete) {
        ++chunk.dropped;
      }
    }
  } catch (const mf::Error& error) {
    chunk.problem = {line, error.what()};
  }
  const Cells parsed(nullptr, buffer.data(), chunk.rows, CellLayout::doubles(width_));
  chunk.values = parsed.compact(request_.selection.leading_labels > 0);
  for (LabelRunBuilder& builder : builders) chunk.labels.push_back(builder.finish());
  chunk.end = chunk.problem ? std::max(begin, limit) : cursor.position() - text_.data();
  chunk.lines = cursor.lines_passed();
  return chunk;
}

ChunkParser::Row ChunkParser::parse_record(FieldCursor& cursor, double* row, Label* labels) const {
  const Index width = layout_.width;
  const Index widest = request_.selection.columns.empty() ? width : layout_.widest;
  Index column = 0;
  Index filled = 0;  // Up to the last field that holds anything.
  bool incomplete = false;
  std::string problem;
  const char* start = cursor.position();
  do {
    const Index slot = column < width ? slots_[column] : unused;
    ++column;
    Label* label = slot > width_ ? &labels[slot - width_ - 1] : nullptr;
    if (label != nullptr ? cursor.take_whole_number(label->number, LabelRun::key_limit)
                         : slot != unused && cursor.take_number(row[slot])) {
      if (label != nullptr) label->text = {};
      filled = column;
      continue;
    }
    const std::string_view field = cursor.take();
    if (!field.empty()) filled = column;
    if (slot == unused) continue;
    if (label != nullptr) label->text = field;
    if (label != nullptr && !field.empty()) continue;
    const CellKind kind =
        label != nullptr ? CellKind::missing : read_cell(field, layout_.dialect.decimal, row[slot]);
    if (kind == CellKind::missing && request_.selection.drop_missing) {
      incomplete = true;
    } else if (kind != CellKind::number && problem.empty()) {
      problem = describe_cell(column - 1, field, kind);
    }
  } while (!cursor.record_ended());

  if (static_cast<size_t>(cursor.position() - start) > limits::line_bytes) {
    throw input_error(": {}", too_long_line());
  }
  if (filled == 0) return Row::empty;
  if (column < width || filled > widest) {
    throw input_error(": expected {}, found {}", counted(width, "field"), column);
  }
  if (!problem.empty()) throw input_error("{}", problem);
  return incomplete ? Row::incomplete : Row::complete;
}

// "#7,0.6,0.8" may be a row whose id is #7. It is never dropped on a guess.
void ChunkParser::skip_comment(FieldCursor& cursor, double* row, Label* labels) const {
  const std::string_view line = cursor.take_line();
  if (request_.format.comments == true || (slots_[0] != unused && slots_[0] <= width_)) return;
  FieldCursor fields(layout_.dialect, line.data(), line.data() + line.size());
  try {
    if (parse_record(fields, row, labels) != Row::complete) return;
  } catch (const mf::Error&) {
    return;
  }
  throw input_error(R"(: {} may be a comment or a row; set "comments" in data)", in_quotes(line));
}

std::string ChunkParser::describe_cell(Index column, std::string_view field, CellKind kind) const {
  std::string_view hint;
  double ignored = 0;
  if (kind == CellKind::missing) {
    hint = R"(; "missing": "drop" in data skips such rows)";
  } else if (read_cell(field, layout_.dialect.decimal == '.' ? ',' : '.', ignored) ==
             CellKind::number) {
    hint = R"(; a file has one decimal mark, which "decimal" in data sets)";
  } else if (kind == CellKind::text && request_.selection.columns.empty()) {
    hint = "; if the column is not data, name it in data.id or leave it out of data.columns";
  }
  return fmt::format(", {}: expected a {}, found {}{}", describe_column(layout_.names, column),
                     slots_[column] > width_ ? "label" : "finite number",
                     field.empty() ? "an empty field" : in_quotes(field), hint);
}

}  // namespace manifork
