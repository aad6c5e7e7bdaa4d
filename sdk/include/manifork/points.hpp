// A shard whose rows are points of a manifold.
#pragma once

#include <memory>

#include "manifork/manifold.hpp"
#include "manifork/rows.hpp"

namespace mf {

// Checks the rows and adds them up for a rough centre, in one pass. They are converted and kept
// only where the manifold cannot compute on them as they are.
class Points {
 public:
  Points(const Manifold& space, const Rows& rows) : rows_(rows) {
    if (!space.rows_are_points()) converted_ = std::make_unique<Batch>(rows.count(), space.size());
    summary_ = rows.sum(summary_size(space), [&](const Block& block, VectorSpan sums) {
      const double* values = block.values.data();
      if (converted_) {
        BatchSpan points(&(*converted_)(block.first, 0), block.count(), space.size());
        space.read_all(block.values, points);
        values = points.data();
      }
      space.add_to_centroid({values, block.count(), space.size()}, block.weights, sums.data());
    });
    if (converted_) rows_ = rows.with_values(*converted_);
  }

  const Rows& rows() const { return rows_; }

  // The sum behind the manifold's centroid, then the total weight. Summaries add up over shards.
  Vector summary() const {
    Vector summary = summary_;
    summary[summary.size() - 1] = rows_.total_weight();
    return summary;
  }

  static Index summary_size(const Manifold& space) { return space.centroid_size() + 1; }

  static Vector centre(const Manifold& space, VectorView summary) {
    return space.centroid(summary.head(summary.size() - 1) / summary[summary.size() - 1]);
  }

 private:
  Rows rows_;
  std::unique_ptr<Batch> converted_;
  Vector summary_;
};

}  // namespace mf
