// A shard whose rows are points of a manifold.
#pragma once

#include <atomic>
#include <cstring>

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
    const bool ready = space.rows_are_points();
    const bool hopeful = !ready && begin_as_points(space, rows);
    if (!ready && !hopeful) converted_ = allocate<double>(rows.count() * space.size());
    std::atomic<bool> changed = false;
    summary_ = rows.sum(sum_count, [&](const Block& block, VectorSpan sums) {
      if (ready) return add(block, sums);
      Batch passing(hopeful ? block.count() : 0, space.size());
      const BatchView points = read(space, block, hopeful ? passing.data() : kept(space, block));
      if (hopeful && !same(points, block.values)) changed = true;
      add(Block{block.first, points, block.weights}, sums);
    });
    summary_[sum_count - 1] = rows.total_weight();
    if (changed) {
      converted_ = allocate<double>(rows.count() * space.size());
      rows.for_each([&](const Block& block) { read(space, block, kept(space, block)); });
    }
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
  static BatchView read(const Manifold& space, const Block& block, double* points) {
    space.read_all(block.values, {points, block.count(), space.size()});
    return {points, block.count(), space.size()};
  }

  static bool same(BatchView a, BatchView b) {
    return std::memcmp(a.data(), b.data(), a.size() * sizeof(double)) == 0;
  }

  // Whether reading leaves the first of many rows as they are, as it does exact frames. Fresh
  // memory costs several passes, so it pays to see if all are so.
  static bool begin_as_points(const Manifold& space, const Rows& rows) {
    if (rows.width() != space.size() || rows.count() < 4 * rows.block_rows()) return false;
    Vector scratch;
    const Block block = rows.block(0, rows.block_rows(), scratch);
    Batch points(block.count(), space.size());
    return same(read(space, block, points.data()), block.values);
  }

  double* kept(const Manifold& space, const Block& block) {
    return &converted_[block.first * space.size()];
  }

  Rows rows_;
  Buffer<double> converted_;
  Vector summary_;
};

}  // namespace mf
