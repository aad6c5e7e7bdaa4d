// One file or array of a job, of whatever kind its first bytes show it to be.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "data/hdf5.hpp"
#include "data/request.hpp"

namespace manifork {

// The rows [first, last) that a rank should take of an array with this many.
using RowRange = std::function<std::pair<Index, Index>(Index rows)>;

class Input {
 public:
  // A .npy file is streamed from disk if `streamed`, and otherwise mapped.
  Input(const DataRequest& request, Index index, bool streamed);

  // Collective. Of text, the team divides the first `max_bytes` among its ranks.
  Table read(const RowRange& own_rows, size_t max_bytes, Team& team, Progress& progress) const;

  // Empty texts if there is no header.
  std::vector<std::string> columns() const;

  // "line 12 (id '00R')", or "row 11 (from 0)".
  std::string describe_line(Index line) const;

 private:
  const DataRequest& request_;
  Index index_;
  std::string name_;
  // One of these.
  std::optional<StoredArray> array_;
  std::optional<Hdf5Array> dataset_;
  std::optional<FileBytes> text_;
};

}  // namespace manifork
