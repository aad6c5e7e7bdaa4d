// Parses one stretch of delimited text into numbers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/table.hpp"
#include "data/text_layout.hpp"

namespace manifork {

// Lines are counted from 0 at `begin`, since those before it are not yet known.
struct TextChunk {
  struct Problem {
    Index line;
    std::string message;  // Follows "line N".
  };

  size_t begin = 0;
  size_t end = 0;  // Where the last record ended.
  Index lines = 0;
  Index rows = 0;
  Index dropped = 0;
  std::optional<Cells> values;
  std::vector<LabelRun> labels;
  std::vector<double> weights;
  Places places;
  std::optional<Problem> problem;  // The first; parsing stops there.
};

class ChunkParser {
 public:
  ChunkParser(std::string_view text, const TextLayout& layout, const ColumnPositions& positions,
              const DataRequest& request, Index file_index);

  // The records that start in [begin, limit).
  TextChunk parse(size_t begin, size_t limit) const;

 private:
  enum class Row { complete, empty, incomplete };
  static constexpr Index unused = -1;

  struct Label {
    std::string_view text;  // Empty if it is the number.
    uint32_t number;
  };

  // Fills the values, then the weight, and the labels; or throws a message to follow "line N".
  Row parse_record(FieldCursor& cursor, double* row, Label* labels) const;
  void skip_comment(FieldCursor& cursor, double* row, Label* labels) const;
  std::string describe_cell(Index column, std::string_view field, CellKind kind) const;

  std::string_view text_;
  const TextLayout& layout_;
  const DataRequest& request_;
  Index file_index_;
  Index width_;
  Index label_count_;
  bool weighted_;
  std::vector<Index> slots_;  // For each field, its place in the row; labels follow the weight.
};

}  // namespace manifork
