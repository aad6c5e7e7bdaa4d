#include "data/foreign_file.hpp"

#include <algorithm>

#include "data/text_file.hpp"
#include "manifork/host.hpp"
#include "support/text.hpp"

namespace manifork {

ForeignFile::ForeignFile(const FileBytes& file, const mf_reader_table* reader)
    : file_(file), reader_(reader) {
  if (reader == nullptr) return;
  naming_lines([&] { mf::call(reader->inspect, file.view().data(), size(), &info_); });
}

Table ForeignFile::read(const Selection& selection, Team& team, size_t max_bytes,
                        Progress& progress) const {
  constexpr Index step = 1 << 19;  // So that a part's numbers stay in the cache.
  const Split bytes{static_cast<Index>(std::min(file_.view().size(), max_bytes)), team.size()};
  const Index first = bytes.first(team.rank());
  const Index last = bytes.first(team.rank() + 1);
  require_memory_for_lines(file_.view().substr(first, last - first), '\n',
                           width() * (selection.leading_labels > 0 ? 4 : 8));
  std::vector<Table> parts((last - first) / step + 1);
  naming_lines([&] {
    mf::parallel_for(std::ssize(parts), [&](Index part) {
      const Index begin = first + part * step;
      const Index end = std::min(last, begin + step);
      const StoredArray array = parse(begin, end);
      Progress unwatched;
      parts[part] = array.read(0, array.cells.rows(), selection, 0, unwatched);
      file_.release(file_.view().substr(begin, end - begin));
      progress.advance(end - begin);
    });
  });
  Table table;
  for (Table& part : parts) table.append(std::move(part));
  table.places = {};  // They count rows of each part, not lines.
  if (info_.rows >= 0 && bytes.total == size()) {
    if (const Index rows = team.sum(table.rows()); rows != info_.rows) {
      throw input_error("expected the {} that the file states, found {}",
                        counted(info_.rows, "row"), rows);
    }
  }
  return table;
}

StoredArray ForeignFile::parse(Index begin, Index end) const {
  struct Rows {
    Index width;
    std::vector<double> values;
  };
  const auto rows = std::make_shared<Rows>(Rows{width(), {}});
  const mf_emit_fn take = [](void* user, int64_t count, const double* values) {
    Rows& taken = *static_cast<Rows*>(user);
    taken.values.insert(taken.values.end(), values, values + count * taken.width);
  };
  mf::call(reader_->read, file_.view().data(), size(), begin, end, take, rows.get());
  const Index count = std::ssize(rows->values) / width();
  return {Cells(rows, rows->values.data(), count, CellLayout::doubles(width())),
          mf::Shape(width())};
}

void ForeignFile::naming_lines(const std::function<void()>& work) const {
  try {
    work();
  } catch (const mf::Error& error) {
    if (error.row() < 0) throw;
    const auto line = 1 + std::ranges::count(file_.view().substr(0, error.row()), '\n');
    throw input_error("line {}: {}", line, error.what());
  }
}

}  // namespace manifork
