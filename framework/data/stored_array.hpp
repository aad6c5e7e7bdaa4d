// Rows that are already numbers: from a .npy file, a generator or a plugin's reader.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/request.hpp"
#include "data/table.hpp"
#include "support/files.hpp"
#include "support/progress.hpp"

namespace manifork {

struct StoredArray {
  Cells cells;
  mf::Shape shape;
  std::optional<FileBytes> file = {};  // If the rows lie one after another in it.
  std::vector<std::string> names = {};
  Index first_row = 0;  // What messages call row 0.

  // The rows [first, last), with every number checked to be finite. They are used where they lie,
  // unless the loss has labels and so keeps a copy of its own anyway.
  Table read(Index first, Index last, const Selection& selection, Index file_index,
             Progress& progress) const;
};

}  // namespace manifork
