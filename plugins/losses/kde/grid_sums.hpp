// The estimate on a grid. A row's kernel there is the outer product of its kernels along the axes,
// so the sum over rows is a matrix product, with an exponential for each tick and not each point.
#pragma once

#include "kernel_sums.hpp"
#include "manifork/matrices.hpp"

namespace kde {

class GridSums {
 public:
  // `ticks` has a row for each axis.
  GridSums(const ScaledKernel& kernel, const mf::Batch& ticks)
      : kernel_(kernel), size_(ticks.cols()), ticks_(ticks.rows(), whole_vectors(size_)) {
    ticks_.setZero();
    ticks_.leftCols(size_) = ticks;
  }

  // One sum for each point, with the last axis varying fastest.
  Vector over(const mf::Rows& rows) const {
    const Index axes = ticks_.rows();
    const Index points = std::llround(std::pow(size_, axes));
    const auto add = [&](Index first, Index last, mf::VectorSpan sums) {
      Vector scratch;
      for (; first < last; first += rows_at_a_time) {
        const mf::Block block = rows.block(first, std::min(rows_at_a_time, last - first), scratch);
        const mf::Matrix left = factors(block.values, 0, axes / 2, block.weights);
        const mf::Matrix right = factors(block.values, axes / 2, axes, nullptr);
        mf::BatchSpan(sums.data(), left.cols(), right.cols()).noalias() += left.transpose() * right;
      }
    };
    const Index grain = std::max(rows.count() / 64, 8 * rows_at_a_time);
    return mf::parallel_sum(rows.count(), grain, points, add) * std::exp(kernel_.log_height());
  }

 private:
  static constexpr Index rows_at_a_time = 128;

  // For each row, its weight times the outer product of its kernels on the axes [first, last).
  mf::Matrix factors(mf::BatchView values, Index first, Index last, const double* weights) const {
    using namespace mf::simd;
    mf::Matrix products(values.rows(), std::llround(std::pow(size_, last - first)));
    Vector along(ticks_.cols());
    for (Index i = 0; i < values.rows(); ++i) {
      double* product = &products(i, 0);
      product[0] = weights != nullptr ? weights[i] : 1;
      for (Index j = first, length = 1; j < last; ++j, length *= size_) {
        for (Index k = 0; k < size_; k += lane_count) {
          const Lanes u = kernel_.scaled(load(&ticks_(j, k)) - all(values(i, j)), j);
          store(times_exp(kernel_.polynomial(u * u), u * u * all(-0.5)), &along[k]);
        }
        for (Index k = length - 1; k >= 0; --k) {
          const double factor = product[k];
          mf::VectorSpan(product + k * size_, size_) = factor * along.head(size_);
        }
      }
    }
    return products;
  }

  const ScaledKernel& kernel_;
  Index size_;
  mf::Batch ticks_;
};

}  // namespace kde
