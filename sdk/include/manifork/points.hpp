// A shard whose rows are points of a manifold.
#pragma once

#include "manifork/manifold.hpp"
#include "manifork/memory.hpp"
#include "manifork/rows.hpp"

namespace mf {

// Checks the rows and adds them up for a rough centre, in one pass. They are converted and kept
// only where the manifold cannot compute on them as they are.
class Points {
 public:
  Points(const Manifold& space, const Rows& rows)
      : Points(space, rows, summary_size(space), [&](const Block& points, VectorSpan sums) {
          space.add_to_centroid(points.values, points.weights, sums.data());
        }) {}

  // With other sums than the centroid's: add(block of points, sums) fills all but the last.
  template <class Add>
  Points(const Manifold& space, const Rows& rows, Index sum_count, Add add) : rows_(rows) {
    if (!space.rows_are_points()) converted_ = allocate<double>(rows.count() * space.size());
    summary_ = rows.sum(sum_count, [&](const Block& block, VectorSpan sums) {
      if (!converted_) return add(block, sums);
      double* points = &converted_[block.first * space.size()];
      space.read_all(block.values, {points, block.count(), space.size()});
      add(Block{block.first, {points, block.count(), space.size()}, block.weights}, sums);
    });
    summary_[sum_count - 1] = rows.total_weight();
    if (converted_) rows_ = rows.with_values(converted_.get(), space.size());
  }

  const Rows& rows() const { return rows_; }

  // The sum behind the manifold's centroid, then the total weight. Summaries add up over shards.
  const Vector& summary() const { return summary_; }

  static Index summary_size(const Manifold& space) { return space.centroid_size() + 1; }

  static Vector centre(const Manifold& space, VectorView summary) {
    return space.centroid(summary.head(summary.size() - 1) / summary[summary.size() - 1]);
  }

 private:
  Rows rows_;
  Buffer<double> converted_;
  Vector summary_;
};

}  // namespace mf
