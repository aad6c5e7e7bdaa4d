// Reads this rank's part of a job's files. In rank order, the parts are the data in their order.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "comm/team.hpp"
#include "data/request.hpp"
#include "data/table.hpp"
#include "support/progress.hpp"

namespace manifork {

struct Part {
  Table table;                   // Its shape is that of the data even if it has no rows.
  std::vector<Index> file_rows;  // Of each file that this rank read.
};

// The rows [first, last) that a rank should take of an array with this many.
using RowRange = std::function<std::pair<Index, Index>(Index rows)>;

// Collective. Several files go to ranks whole; one file is read in parts.
Part read_part(const DataRequest& request, const RowRange& own_rows, bool first_rows_only,
               Team& team, Progress& progress);

// "airports.csv: line 12 (id '00R')"
std::string describe_place(const DataRequest& request, Place place);

inline constexpr Index preview_rows = 1000;

}  // namespace manifork
