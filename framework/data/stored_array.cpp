#include "data/stored_array.hpp"

#include <algorithm>
#include <cmath>

#include "data/columns.hpp"
#include "manifork/host.hpp"
#include "support/limits.hpp"

namespace manifork {
namespace {

// Zero times a finite number is zero; times any other it is NaN.
bool all_finite(const double* values, Index count) {
  return (mf::view(values, count).array() * 0).sum() == 0;
}

class ArrayReader {
 public:
  ArrayReader(const StoredArray& array, const Selection& selection)
      : array_(array),
        selection_(selection),
        positions_(find_columns(selection, array.names, array.cells.width())),
        values_(array.cells.select(positions_.values)) {
    side_columns_ = positions_.labels;
    if (positions_.weights) side_columns_.push_back(*positions_.weights);
  }

  Table empty_table() const {
    Table table;
    const bool whole = selection_.columns.empty() && values_.width() == array_.cells.width();
    table.shape = whole ? array_.shape : mf::Shape(values_.width());
    table.labels.resize(positions_.labels.size());
    return table;
  }

  // Once for all parts, since there may be very many.
  void name_columns(Table& table) const {
    if (array_.has_header) {
      for (const Index column : positions_.values) table.names.push_back(array_.names[column]);
      for (const Index column : positions_.labels)
        table.label_names.push_back(array_.names[column]);
    }
  }

  // Each is gathered in parts, and then joined.
  double bytes_kept_per_row() const { return 16 * static_cast<double>(side_columns_.size()); }

  Table read(Index first, Index last, Index file_index) const {
    const std::string_view bytes =
        array_.file ? array_.cells.slice(first, last - first).bytes() : "";
    if (array_.file) array_.file->prefetch(bytes);
    std::vector<Index> ends;  // Of runs of rows to keep: each row that is dropped, then `last`.
    find_missing(values_, positions_.values, first, last, ends);
    find_missing(array_.cells.select(side_columns_), side_columns_, first, last, ends);
    std::ranges::sort(ends);
    ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
    ends.push_back(last);

    Table table = empty_table();
    table.dropped = std::ssize(ends) - 1;
    for (const Index end : ends) {
      if (end > first) keep(first, end - first, file_index, table);
      first = end + 1;
    }
    if (array_.file && selection_.leading_labels > 0) array_.file->release(bytes);
    return table;
  }

 private:
  void find_missing(const Cells& cells, const std::vector<Index>& columns, Index first, Index last,
                    std::vector<Index>& missing) const {
    if (cells.slice(first, last - first).surely_finite()) return;
    const Index width = cells.width();
    const Index step = std::max<Index>(1, 4096 / width);
    mf::Vector scratch(step * width);
    for (Index row = first; row < last; row += step) {
      const Index count = std::min(step, last - row) * width;
      const double* block = cells.read(row, count / width, scratch.data());
      if (all_finite(block, count)) continue;
      for (Index i = 0; i < count; ++i) {
        if (std::isfinite(block[i])) continue;
        if (!std::isnan(block[i]) || !selection_.drop_missing) {
          throw input_error("row {}, column {} (from 0): expected a finite number, found {}",
                            array_.first_row + row + i / width, columns[i % width],
                            std::isnan(block[i])
                                ? R"(NaN; "missing": "drop" in data skips such rows)"
                                : "infinity");
        }
        missing.push_back(row + i / width);
      }
    }
  }

  void keep(Index first, Index count, Index file_index, Table& table) const {
    table.places.mark(table.rows(), {file_index, array_.first_row + first});
    const Cells kept = values_.slice(first, count);
    table.append(selection_.leading_labels > 0 ? kept.compact(true) : kept);
    for (size_t k = 0; k < side_columns_.size(); ++k) {
      mf::Vector column(count);
      array_.cells.select({side_columns_[k]}).copy(first, count, column.data());
      if (k == positions_.labels.size()) {
        table.weights.insert(table.weights.end(), column.begin(), column.end());
        continue;
      }
      if (Index row = 0; column.cwiseAbs().maxCoeff(&row) >= 0x1p53) {
        throw input_error("row {} (from 0): expected an id below 2^53; save larger ones as text",
                          array_.first_row + first + row);
      }
      LabelRunBuilder labels;
      for (const double number : column) labels.add(number);
      table.labels[k].append(labels.finish());
    }
  }

  const StoredArray& array_;
  const Selection& selection_;
  ColumnPositions positions_;
  Cells values_;
  std::vector<Index> side_columns_;  // The labels, then the weights.
};

}  // namespace

StoredArray StoredArray::in_place(std::shared_ptr<const void> owner, const void* data,
                                  std::string_view type, std::vector<Index> extents,
                                  std::vector<Index> strides) {
  const size_t dimensions = extents.size();
  if (dimensions < 1 || dimensions > 3) {
    throw input_error("expected an array of 1 to 3 dimensions, found {}", dimensions);
  }
  extents.resize(3, 1);
  strides.resize(3, 0);
  const double width = static_cast<double>(extents[1]) * static_cast<double>(extents[2]);
  if (width < 1 || width > limits::array_columns) {
    throw input_error("expected from 1 to the limit of {} numbers in a row, found {:.0f}",
                      limits::array_columns, width);
  }
  std::vector<Index> offsets;
  for (Index i = 0; i < extents[1]; ++i) {
    for (Index j = 0; j < extents[2]; ++j) offsets.push_back(i * strides[1] + j * strides[2]);
  }
  auto layout = CellLayout::make(type, strides[0], std::move(offsets));
  return {Cells(std::move(owner), data, extents[0], std::move(layout)),
          dimensions == 3 ? mf::Shape(extents[1], extents[2]) : mf::Shape(extents[1])};
}

Table StoredArray::read(Index first, Index last, const Selection& selection, Index file_index,
                        Progress& progress) const {
  const ArrayReader reader(*this, selection);
  if (const double bytes = reader.bytes_kept_per_row(); bytes > 0) {
    require_memory(static_cast<double>(last - first) * bytes, "its ids and weights");
  }
  const Index step = std::max<Index>(1, (Index{1} << 19U) / cells.width());
  std::vector<Table> parts((last - first + step - 1) / step);
  mf::parallel_for(std::ssize(parts), [&](Index part) {
    const Index begin = first + part * step;
    const Index end = std::min(last, begin + step);
    parts[part] = reader.read(begin, end, file_index);
    progress.advance(end - begin);
  });
  Table table = reader.empty_table();
  for (Table& part : parts) table.append(std::move(part));
  reader.name_columns(table);
  return table;
}

}  // namespace manifork
