// Numbers where they lie in memory, in any type and order, read as rows of doubles.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "support/error.hpp"

namespace manifork {

struct CellLayout {
  // Converts `rows` rows that start at `data`.
  using Convert = void (*)(const CellLayout&, const std::byte* data, Index rows, double* out);

  // `type` is as NumPy writes it, such as "<f8". Returns nullptr for a type that is no number.
  static std::shared_ptr<const CellLayout> make(std::string_view type, Index row_stride,
                                                std::vector<Index> column_offsets);
  static std::shared_ptr<const CellLayout> doubles(Index width);

  Index row_stride;                   // In bytes.
  std::vector<Index> column_offsets;  // In bytes.
  bool dense;                         // Rows lie end to end, with their columns in order.
  bool native_doubles;
  Convert convert;
};

// Copies and slices share the memory and keep it alive.
class Cells {
 public:
  Cells(std::shared_ptr<const void> owner, const void* data, Index rows,
        std::shared_ptr<const CellLayout> layout)
      : owner_(std::move(owner)),
        data_(static_cast<const std::byte*>(data)),
        rows_(rows),
        layout_(std::move(layout)) {}

  Index rows() const { return rows_; }
  Index width() const { return std::ssize(layout_->column_offsets); }

  Cells slice(Index first, Index count) const { return {owner_, row(first), count, layout_}; }

  // In place if the rows are doubles end to end; otherwise converted into `scratch`.
  const double* read(Index first, Index count, double* scratch) const;
  void copy(Index first, Index count, double* out) const;

 private:
  const std::byte* row(Index index) const { return data_ + index * layout_->row_stride; }

  std::shared_ptr<const void> owner_;
  const std::byte* data_;
  Index rows_;
  std::shared_ptr<const CellLayout> layout_;
};

// Not zeroed. A large block asks for huge pages, which are faster both to fill and to read.
std::shared_ptr<double> allocate_doubles(Index count);

}  // namespace manifork
