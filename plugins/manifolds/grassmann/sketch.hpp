// The leading eigenvectors of the mean projector P = mean Y Y^T, from its thin sketch P G alone.
#pragma once

#include <mutex>

#include "manifork/decompositions.hpp"

namespace grassmann {

// Nystrom's approximation P G (G^T P G)^+ G^T P is exact where P has no more rank than G has
// columns: for a few subspaces, and in a small space.
class Sketch {
 public:
  Sketch(mf::Index rows, mf::Index rank)
      : rows_(rows), rank_(rank), width_(std::min(rows, 2 * rank + 8)) {}

  mf::Index size() const { return rows_ * width_; }

  // Adds sum_i w_i Y_i Y_i^T G, by two products with the columns of all the Y_i side by side.
  void add(mf::BatchView points, const double* weights, mf::VectorSpan sum) const {
    const mf::Index count = points.rows();
    mf::Matrix columns(rank_ * count, rows_);
    for (mf::Index i = 0; i < count; ++i) {
      const double* y = mf::row_of(points, i).data();
      for (mf::Index j = 0; j < rank_; ++j) {
        double* column = &columns(i * rank_ + j, 0);
        for (mf::Index k = 0; k < rows_; ++k) column[k] = y[k * rank_ + j];
      }
    }
    mf::Matrix overlaps = mf::times(columns, probe());
    for (mf::Index i = 0; weights != nullptr && i < count; ++i) {
      overlaps.middleRows(i * rank_, rank_) *= weights[i];
    }
    mf::BatchSpan(sum.data(), rows_, width_) += mf::transposed_times(columns, overlaps);
  }

  mf::Matrix leading_subspace(mf::VectorView mean) const {
    const auto sketch = mf::as_matrix(mean, width_);
    const mf::Spectrum core(mf::symmetric_part(mf::transposed_times(probe(), sketch)));
    const double rounding = 1e-12 * core.values.maxCoeff();
    const mf::Matrix root = mf::times(sketch, core.map([&](double value) {
      return value > rounding ? 1 / std::sqrt(value) : 0;
    }));
    const mf::Svd axes(mf::transposed_times(root, root));
    return mf::polar_factor(mf::times_transposed(root, axes.right.topRows(rank_)));
  }

 private:
  // Drawn on first use, since only means need it; from a fixed seed, since all shards must agree.
  const mf::Matrix& probe() const {
    std::call_once(drawn_, [&] {
      mf::Matrix rows = mf::as_matrix(mf::Random(1).normal(size()), rows_);
      mf::orthonormalise_rows(rows);
      probe_ = rows.transpose();
    });
    return probe_;
  }

  mf::Index rows_;
  mf::Index rank_;
  mf::Index width_;
  mutable std::once_flag drawn_;
  mutable mf::Matrix probe_;
};

}  // namespace grassmann
