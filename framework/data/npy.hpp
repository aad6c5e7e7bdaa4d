// NumPy's .npy format.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/request.hpp"
#include "data/table.hpp"
#include "support/files.hpp"
#include "support/progress.hpp"

namespace manifork {

// An array of N numbers, N vectors or N matrices, used where it lies in the mapped file.
class NpyFile {
 public:
  static bool recognises(const FileBytes& file) { return file.view().starts_with("\x93NUMPY"); }

  explicit NpyFile(FileBytes file);

  Index rows() const { return extents_[0]; }

  // The rows [first, last), with every number checked to be finite.
  Table read(Index first, Index last, const Selection& selection, Index file_index,
             Progress& progress) const;

 private:
  Index width() const;
  Cells cells(const std::vector<Index>& columns) const;

  FileBytes file_;
  std::string_view data_;
  std::string type_;
  Index item_size_ = 0;
  bool fortran_order_ = false;
  std::vector<Index> extents_;
};

// The bytes that precede an array of native doubles in row-major order.
std::string npy_header(const std::vector<Index>& extents);

}  // namespace manifork
