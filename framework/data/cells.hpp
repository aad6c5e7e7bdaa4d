// Numbers where they lie, in memory or on disk, in any type and order, read as rows of doubles.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.hpp"
#include "support/files.hpp"

namespace manifork {

struct CellLayout {
  // Converts `rows` rows that start at `data`.
  using Convert = void (*)(const CellLayout&, const std::byte* data, Index rows, double* out);

  // `type` is as NumPy writes it, such as "<f8". Refuses a type that is no number.
  static std::shared_ptr<const CellLayout> make(std::string_view type, Index row_stride,
                                                std::vector<Index> column_offsets);
  static std::shared_ptr<const CellLayout> doubles(Index width) { return dense_rows("=f8", width); }
  static std::shared_ptr<const CellLayout> dense_rows(std::string_view type, Index width);

  std::string type;
  Index row_stride;                   // In bytes.
  std::vector<Index> column_offsets;  // In bytes.
  Index item_bytes;
  bool adjacent;  // A row's columns lie side by side, in order.
  bool dense;     // So do the rows.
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

  // Rows that stay in a file from `offset` on, and are read whenever they are needed.
  Cells on_disk(const std::shared_ptr<const DiskFile>& file, Index offset) const;
  bool streamed() const { return disk_ != nullptr; }

  Index rows() const { return rows_; }
  Index width() const { return std::ssize(layout_->column_offsets); }

  Cells slice(Index first, Index count) const {
    Cells part = *this;
    part.offset_ = offset_of(first);
    part.rows_ = count;
    return part;
  }

  // The memory of rows that are stored one after another.
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(row(0)),
            static_cast<size_t>(rows_ * layout_->row_stride)};
  }

  // Takes in the rows of `next` if they directly follow these in the same memory.
  bool extend(const Cells& next) {
    if (next.layout_ != layout_ || next.owner_ != owner_ || next.data_ != data_ ||
        next.offset_ != offset_of(rows_)) {
      return false;
    }
    rows_ += next.rows_;
    return true;
  }

  Cells select(const std::vector<Index>& columns) const;
  bool holds_floats() const { return layout_->type == "=f4"; }

  // A copy that owns its memory, as floats if that is allowed and loses nothing.
  Cells compact(bool may_narrow) const;

  // A quick look with no conversion. Where it says no, the numbers may still be finite.
  bool surely_finite() const;

  // In place if the rows are doubles end to end; otherwise converted into `scratch`.
  const double* read(Index first, Index count, double* scratch) const;
  void copy(Index first, Index count, double* out) const;

 private:
  Index offset_of(Index row) const { return offset_ + row * layout_->row_stride; }
  const std::byte* row(Index index) const { return data_ + offset_of(index); }
  void copy_from_disk(Index first, Index count, double* out) const;

  std::shared_ptr<const void> owner_;
  const std::byte* data_;
  const DiskFile* disk_ = nullptr;  // In place of the memory.
  Index offset_ = 0;
  Index rows_;
  std::shared_ptr<const CellLayout> layout_;
};

}  // namespace manifork
