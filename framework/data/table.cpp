#include "data/table.hpp"

#include <algorithm>

namespace manifork {

void Places::append(const Places& other, Index first_row, Index first_line) {
  for (const Run& run : other.runs_) {
    mark(first_row + run.row, {run.place.file, first_line + run.place.line});
  }
}

Place Places::at(Index row) const {
  const Run& run = *std::prev(std::ranges::upper_bound(runs_, row, {}, &Run::row));
  return {run.place.file, run.place.line + (row - run.row)};
}

void Table::append(Cells cells) {
  if (cells.rows() == 0) return;
  if (!segments_.empty() && segments_.back().extend(cells)) {
    starts_.back() += cells.rows();
    return;
  }
  starts_.push_back(rows() + cells.rows());
  segments_.push_back(std::move(cells));
}

void Table::append(Table&& other) {
  if (rows() == 0 && (other.width() > 0 || !other.labels.empty())) {
    shape = other.shape;
    names = other.names;
    label_names = other.label_names;
  }
  places.append(other.places, rows());
  weights.insert(weights.end(), other.weights.begin(), other.weights.end());
  dropped += other.dropped;
  labels.resize(std::max(labels.size(), other.labels.size()));
  for (size_t k = 0; k < other.labels.size(); ++k) labels[k].append(std::move(other.labels[k]));
  for (Cells& cells : other.take_segments()) append(std::move(cells));
}

const double* Table::read(Index first, Index count, double* scratch) const {
  auto segment = std::ranges::upper_bound(starts_, first) - starts_.begin() - 1;
  if (first + count <= starts_[segment + 1]) {
    return segments_[segment].read(first - starts_[segment], count, scratch);
  }
  for (Index done = 0; done < count; ++segment) {
    const Index part = std::min(count - done, starts_[segment + 1] - (first + done));
    segments_[segment].copy(first + done - starts_[segment], part, scratch + done * width());
    done += part;
  }
  return scratch;
}

bool Table::narrow() const {
  return std::ranges::all_of(segments_, [](const Cells& cells) { return cells.holds_floats(); });
}

bool Table::streamed() const { return std::ranges::any_of(segments_, &Cells::streamed); }

void Table::reorder(const std::vector<Index>& order) {
  for (Cells& cells : segments_) cells = cells.select(order);
  const std::vector<std::string> before = names;
  for (size_t j = 0; j < order.size(); ++j) names[j] = before[order[j]];
}

std::vector<Cells> Table::take_segments() {
  starts_ = {0};
  return std::exchange(segments_, {});
}

}  // namespace manifork
