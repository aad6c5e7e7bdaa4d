// A shard's data, visited in blocks that fit the cache.
#pragma once

#include <algorithm>

#include "manifork/abi/loss.h"
#include "manifork/host.hpp"

namespace mf {

struct Block {
  Index first;  // Within the shard.
  BatchView values;
  const double* weights;  // nullptr for ones.

  Index count() const { return values.rows(); }

  Vector weight_vector() const {
    return weights != nullptr ? Vector(view(weights, count())) : Vector(Vector::Ones(count()));
  }
};

// A cheap handle, valid for as long as the prepared shard.
class Rows {
 public:
  explicit Rows(const mf_rows* rows) : rows_(rows), width_(rows->width) {}

  Index shard() const { return rows_->shard; }
  Index shard_count() const { return rows_->shard_count; }
  Index count() const { return rows_->count; }
  Index width() const { return width_; }
  double total_weight() const { return rows_->total_weight; }

  // The same rows and weights with other values, one row of `values` each. They are not copied.
  Rows with_values(const Batch& values) const { return with_values(values.data(), values.cols()); }

  Rows with_values(const double* values, Index width) const {
    Rows replaced = *this;
    replaced.values_ = values;
    replaced.width_ = width;
    return replaced;
  }

  // The codes of a label column, one a row, and how many labels it has in all shards.
  const int32_t* labels(Index column) const { return rows_->labels[column]; }
  Index label_count(Index column) const { return rows_->label_counts[column]; }

  // The values may lie in `scratch`, which is grown to fit.
  Block block(Index first, Index rows, Vector& scratch) const {
    if (values_ == nullptr && scratch.size() < rows * width()) scratch.resize(rows * width());
    return {first, BatchView(read(first, rows, scratch.data()), rows, width()),
            rows_->weights != nullptr ? rows_->weights + first : nullptr};
  }

  Batch copy(Index first, Index rows) const {
    Vector scratch;
    return block(first, rows, scratch).values;
  }

  Vector row(Index index) const { return copy(index, 1).transpose(); }

  // A safe origin for sums of squares: a row of little weight may lie anywhere.
  Index heaviest() const {
    Index index = 0;
    if (weights() != nullptr) view(weights(), count()).maxCoeff(&index);
    return index;
  }

  // nullptr for ones.
  const double* weights() const { return rows_->weights; }

  Index block_rows() const {
    return std::clamp<Index>(block_values / std::max<Index>(width(), 1), 16, 4096) / 16 * 16;
  }

  // The total of what add(block, sums) adds for each block, on the host's threads.
  template <class Add>
  Vector sum(Index size, Add add) const {
    const Index step = block_rows();
    // Each task has sums of its own to clear and add, which must cost little beside its rows.
    const Index blocks_a_task = std::max(std::clamp<Index>(count() / step / 32, 1, 16),
                                         64 * size / (step * std::max<Index>(width(), 1)));
    return parallel_sum(count(), step * blocks_a_task, size,
                        [&](Index first, Index last, VectorSpan sums) {
                          Vector scratch;
                          for (; first < last; first += step) {
                            const Block rows = block(first, std::min(step, last - first), scratch);
                            at_row(first, [&] { add(rows, sums); });
                          }
                        });
  }

  template <class Visit>
  void for_each(Visit visit) const {
    sum(0, [&](const Block& block, const VectorSpan&) { visit(block); });
  }

 private:
  // 120 kB: inside the level 2 cache, and below the size at which malloc maps fresh pages.
  static constexpr Index block_values = 15'000;

  const double* read(Index first, Index rows, double* scratch) const {
    if (values_ != nullptr) return values_ + first * width_;
    return rows_->read(rows_->self, first, rows, scratch);
  }

  const mf_rows* rows_;
  const double* values_ = nullptr;
  Index width_;
};

}  // namespace mf
