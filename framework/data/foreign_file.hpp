// A text file in a layout that the loss's own reader knows.
#pragma once

#include <functional>

#include "data/request.hpp"

namespace manifork {

class ForeignFile {
 public:
  // `reader` may be null.
  ForeignFile(const FileBytes& file, const mf_reader_table* reader);

  // 0 if the reader does not know the layout.
  Index width() const { return info_.width; }

  // Collective: each rank reads its share of the lines that start in the first `max_bytes`.
  Table read(const Selection& selection, Team& team, size_t max_bytes, Progress& progress) const;

 private:
  Index size() const { return std::ssize(file_.view()); }
  StoredArray parse(Index begin, Index end) const;
  void naming_lines(const std::function<void()>& work) const;

  const FileBytes& file_;
  const mf_reader_table* reader_;
  mf_file_info info_{0, -1};
};

}  // namespace manifork
