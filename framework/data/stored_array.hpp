// Rows that are already numbers: from a file, the caller's memory, a generator or a plugin's
// reader.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/table.hpp"
#include "support/files.hpp"
#include "support/progress.hpp"

namespace manifork {

struct Selection;

struct StoredArray {
  // An array of 1 to 3 dimensions where it lies, kept alive by `owner`. `type` is as NumPy writes
  // it, such as "<f8", and the strides are in bytes.
  static StoredArray in_place(std::shared_ptr<const void> owner, const void* data,
                              std::string_view type, std::vector<Index> extents,
                              std::vector<Index> strides);

  Cells cells;
  mf::Shape shape;
  std::optional<FileBytes> file = {};  // If the rows lie one after another in it.
  std::vector<std::string> names = {};
  Index first_row = 0;      // What messages call row 0.
  bool has_header = false;  // Whether the names are the user's, and so go into results.

  // The rows [first, last), with every number checked to be finite. They are used where they lie,
  // unless the loss has labels and so keeps a copy of its own anyway.
  Table read(Index first, Index last, const Selection& selection, Index file_index,
             Progress& progress) const;
};

}  // namespace manifork
