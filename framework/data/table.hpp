// The rows that one rank holds, with their weights and the places that they came from.
#pragma once

#include <string>
#include <vector>

#include "data/cells.hpp"
#include "data/labels.hpp"
#include "manifork/arrays.hpp"

namespace manifork {

// A file of the job, and a line of it (from 1) or a row of an array (from 0).
struct Place {
  int64_t file : 24;
  int64_t line : 40;
};

// A place for each row, stored as runs of consecutive lines.
class Places {
 public:
  // The place of `row`, and by default of those after it. Rows come in order.
  void mark(Index row, Place place) {
    if (runs_.empty() || runs_.back().place.file != place.file ||
        runs_.back().place.line + (row - runs_.back().row) != place.line) {
      runs_.push_back({row, place});
    }
  }

  void reserve(Index runs) { runs_.reserve(runs); }
  void append(const Places& other, Index first_row, Index first_line = 0);
  bool empty() const { return runs_.empty(); }
  Place at(Index row) const;

 private:
  struct Run {
    Index row;
    Place place;
  };

  std::vector<Run> runs_;
};

class Table {
 public:
  mf::Shape shape;                 // Of a row.
  std::vector<std::string> names;  // Of its columns, if the file has a header.
  std::vector<std::string> label_names;
  std::vector<double> weights;  // Empty if the job has none.
  std::vector<Labels> labels;
  Places places;
  Index dropped = 0;

  Index rows() const { return starts_.back(); }
  Index width() const { return shape.size(); }

  void append(Cells cells);
  void append(Table&& other);

  // In place where one segment holds the rows as doubles; otherwise copied into `scratch`.
  const double* read(Index first, Index count, double* scratch) const;

  // Whether every number is stored as a float.
  bool narrow() const;

  bool streamed() const;

  // Takes the columns in another order: column j becomes what was column order[j].
  void reorder(const std::vector<Index>& order);

  // Hands the segments over, so that each can be freed once it has been copied.
  std::vector<Cells> take_segments();

 private:
  std::vector<Cells> segments_;
  std::vector<Index> starts_{0};
};

// Part `index` of `count` nearly equal parts of [0, total), the longer ones first.
struct Split {
  Index total;
  Index count;

  Index first(Index index) const {
    return index * (total / count) + std::min(index, total % count);
  }

  std::vector<Index> lengths() const {
    std::vector<Index> all(count, total / count);
    std::fill_n(all.begin(), total % count, total / count + 1);
    return all;
  }

  Index part_of(Index item) const {
    const Index length = total / count;
    const Index in_longer = total % count * (length + 1);
    return item < in_longer ? item / (length + 1) : total % count + (item - in_longer) / length;
  }
};

}  // namespace manifork
