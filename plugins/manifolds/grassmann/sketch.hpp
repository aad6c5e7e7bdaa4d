// The leading eigenvectors of the mean projector P = mean Y Y^T, from its thin sketch P G alone.
#pragma once

#include <mutex>

#include "manifork/decompositions.hpp"
#include "manifork/lanes/squares.hpp"

namespace grassmann {

namespace lanes = mf::lanes;
using lanes::Pack;

// Nystrom's approximation P G (G^T P G)^+ G^T P is exact where P has no more rank than G has
// columns: for a few subspaces, and in a small space.
class Sketch {
 public:
  Sketch(mf::Index rows, mf::Index rank)
      : rows_(rows), rank_(rank), width_(std::min(rows, 2 * rank + 8)) {}

  mf::Index size() const { return rows_ * width_; }

  // Adds sum_i w_i Y_i Y_i^T G.
  void add(mf::BatchView points, const double* weights, mf::VectorSpan sum) const {
    const auto weight = [&](mf::Index i) {
      return i >= points.rows() ? 0 : weights != nullptr ? weights[i] : 1;
    };
    if (!lanes::worth_lanes(points)) {
      for (mf::Index i = 0; i < points.rows(); ++i) {
        const auto y = mf::as_matrix(mf::row_of(points, i), rank_);
        sum += weight(i) * mf::flatten(mf::times(y, mf::transposed_times(y, probe())));
      }
      return;
    }
    lanes::Scratch run(points.cols());
    for (mf::Index first = 0; first < points.rows(); first += Pack::size) {
      lanes::load_rows(points, first, run.data());
      Pack::Numbers own;
      for (mf::Index k = 0; k < Pack::size; ++k) own[k] = weight(first + k);
      lanes::with_size<2, 3>(rank_,
                             [&](auto r) { add_run(run.data(), r, Pack::load(own.data()), sum); });
    }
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
  template <class Rank>
  void add_run(const Pack* y, Rank r, const Pack& weights, mf::VectorSpan sum) const {
    constexpr mf::Index strip = 8;  // Rows of the sum that are formed at a time.
    lanes::Scratch overlaps(r * width_);
    lanes::Scratch terms(strip * width_);
    const auto overlap = lanes::entries(overlaps.data(), width_);
    lanes::multiply(r, width_, rows_, transposed(lanes::entries(y, r)),
                    lanes::entries(probe().data(), width_), into(overlap));
    for (mf::Index top = 0; top < rows_; top += strip) {
      const mf::Index count = std::min(strip, rows_ - top);
      lanes::multiply(count, width_, r, lanes::entries(y + top * r, r), overlap,
                      into(lanes::entries(terms.data(), width_)));
      lanes::add_rows(terms.data(), &weights, 1, {&sum[top * width_], count * width_});
    }
  }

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
