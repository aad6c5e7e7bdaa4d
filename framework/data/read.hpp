// Reads this rank's part of a job's data. In rank order, the parts are the data in their order.
#pragma once

#include <string>
#include <vector>

#include "comm/team.hpp"
#include "data/input.hpp"
#include "data/table.hpp"
#include "support/progress.hpp"

namespace manifork {

class Generator;

struct DataSource {
  DataRequest request;
  const Generator* generator = nullptr;  // In place of the request's files.
  Index first_generated_row = 0;
  Index generated_rows = 0;
  bool first_rows_only = false;

  // "a.csv and 3 other files"
  std::string describe() const;

  // "airports.csv: line 12 (id '00R')"
  std::string describe(Place place) const;
};

struct Part {
  Table table;                   // With the data's shape and names even if it has no rows.
  std::vector<Index> file_rows;  // Of each file that this rank read.
};

// Collective. Several files go to ranks whole; one file is read in parts. Paths with {rank} in the
// source are replaced by the files that they name.
Part read_part(DataSource& source, const RowRange& own_rows, Team& team, Progress& progress);

}  // namespace manifork
