// Reads delimited text on all threads, and in parts on several ranks.
#pragma once

#include <string>

#include "comm/team.hpp"
#include "data/table.hpp"
#include "data/text_layout.hpp"
#include "support/files.hpp"
#include "support/progress.hpp"

namespace manifork {

// Refuses text whose lines, at this many bytes each, would not fit in memory. It looks at a small
// part of them only.
void require_memory_for_lines(std::string_view text, char newline, Index bytes_per_line);

class TextFile {
 public:
  TextFile(FileBytes file, const DataRequest& request);

  // Collective: each rank of the team reads its share of the rows that start within the first
  // `max_bytes` of the body.
  Table read(Team& team, Index file_index, size_t max_bytes, Progress& progress) const;

  // The id column of the row at a line; empty if the job names none.
  std::string id_at(Index line) const;

 private:
  FileBytes file_;
  const DataRequest& request_;
  TextLayout layout_;
  ColumnPositions positions_;
};

}  // namespace manifork
