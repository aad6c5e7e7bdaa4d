// The estimate itself: sum_i w_i prod_j K((x_j - y_ij) / h_j) / h_j, with vector lanes across rows.
#pragma once

#include <algorithm>

#include "kernel.hpp"
#include "manifork/rows.hpp"
#include "manifork/simd.hpp"

namespace kde {

using mf::simd::Lanes;

inline constexpr double least_exponent = -700;

// Far rows give exactly 0, and never a slow subnormal number or 0 times infinity.
HWY_INLINE Lanes times_exp(Lanes factor, Lanes exponent) {
  using namespace mf::simd;
  const Lanes term = factor * hn::Exp(tag, hn::Max(exponent, all(least_exponent)));
  return hn::IfThenElseZero(exponent > all(least_exponent), term);
}

inline Index whole_vectors(Index count) {
  return (count + mf::simd::lane_count - 1) / mf::simd::lane_count * mf::simd::lane_count;
}

// The product kernel as exp(log_height) prod_j p(u_j^2) exp(-u_j^2 / 2), with p(0) = 1. The height
// is kept as a logarithm, so that its factors cannot overflow on the way.
class ScaledKernel {
 public:
  ScaledKernel(const Kernel& kernel, const Vector& bandwidth)
      : kernel_(kernel),
        polynomial_(kernel.polynomial()),
        bandwidth_(bandwidth),
        inverse_bandwidth_(bandwidth.cwiseInverse()) {
    const double leading = polynomial_[0];
    for (double& coefficient : polynomial_) coefficient /= leading;
    for (const double inverse : inverse_bandwidth_) log_height_ += std::log(leading * inverse);
    if (!(log_height_ < 600)) {
      throw mf::bad_input("loss.bandwidth: the density overflows with a bandwidth as small as ",
                          bandwidth.minCoeff(), "; rescale the columns");
    }
  }

  const Kernel& unscaled() const { return kernel_; }
  double log_height() const { return log_height_; }
  double bandwidth(Index axis) const { return bandwidth_[axis]; }

  // The distance along an axis beyond which a row adds 0.
  double reach(Index axis) const {
    return bandwidth_[axis] * std::sqrt(2 * std::max(log_height_ - least_exponent, 0.0) + 1);
  }

  HWY_INLINE Lanes scaled(Lanes gap, Index axis) const {
    return gap * mf::simd::all(inverse_bandwidth_[axis]);
  }

  HWY_INLINE Lanes polynomial(Lanes square) const {
    using namespace mf::simd;
    Lanes value = all(polynomial_.back());
    for (Index power = std::ssize(polynomial_) - 2; power >= 0; --power) {
      value = hn::MulAdd(value, square, all(polynomial_[power]));
    }
    return value;
  }

 private:
  Kernel kernel_;
  std::vector<double> polynomial_;
  Vector bandwidth_;
  Vector inverse_bandwidth_;
  double log_height_ = 0;
};

class KernelSums {
 public:
  KernelSums(const ScaledKernel& kernel, mf::BatchView points) : kernel_(kernel), points_(points) {}

  // One sum for each of the points.
  Vector over(const mf::Rows& rows) const {
    return rows.sum(points_.rows(), [&](const mf::Block& block, mf::VectorSpan sums) {
      // As many rows at a time as stay in the level 1 cache for all the points.
      const Index step = std::max<Index>(4096 / (rows.width() + 1) / run, 1) * run;
      for (Index first = 0; first < block.count(); first += step) {
        add({0, mf::middle_rows(block.values, first, std::min(step, block.count() - first)),
             block.weights != nullptr ? block.weights + first : nullptr},
            sums);
      }
    });
  }

 private:
  static constexpr Index points_a_task = 256;
  static constexpr Index together = 4;  // Vectors of rows, so that their sums overlap in time.
  static constexpr Index run = together * mf::simd::lane_count;

  // Each point then visits only the rows within its reach.
  bool sorts() const { return points_.cols() == 1 && points_.rows() >= 128; }

  void add(const mf::Block& block, mf::VectorSpan sums) const {
    const mf::Batch columns = columns_of(block);
    const auto add_points = [&](Index first, Index last, const mf::VectorSpan& /*none*/) {
      for (Index k = first; k < last; ++k) {
        const double* point = mf::row_of(points_, k).data();
        sums[k] += kernel_.unscaled().order() == 2 ? at<false>(columns, block.count(), point)
                                                   : at<true>(columns, block.count(), point);
      }
    };
    mf::parallel_sum(points_.rows(), points_a_task, 0, add_points);
  }

  // A row for each column, then the weights, and at the end a run of rows of no weight.
  mf::Batch columns_of(const mf::Block& block) const {
    std::vector<std::pair<double, Index>> order(block.count());
    for (Index i = 0; i < block.count(); ++i) order[i] = {block.values(i, 0), i};
    if (sorts()) std::ranges::sort(order, {}, [](const auto& entry) { return entry.first; });
    const Index width = block.values.cols();
    mf::Batch columns = mf::Batch::Zero(width + 1, block.count() + run);
    for (Index i = 0; i < block.count(); ++i) {
      const Index row = order[i].second;
      for (Index j = 0; j < width; ++j) columns(j, i) = block.values(row, j);
      columns(width, i) = block.weights != nullptr ? block.weights[row] : 1;
    }
    return columns;
  }

  template <bool higher_order>
  double at(const mf::Batch& columns, Index count, const double* point) const {
    using namespace mf::simd;
    const Index width = columns.rows() - 1;
    Index first = 0;
    if (const double* y = columns.data(); sorts()) {
      first = std::lower_bound(y, y + count, point[0] - kernel_.reach(0)) - y;
      count = std::upper_bound(y + first, y + count, point[0] + kernel_.reach(0)) - y;
    }
    Lanes sum = all(0);
    for (Index i = first; i < count; i += run) {
      Lanes squares[together];
      Lanes factors[together];
      for (Index v = 0; v < together; ++v) {
        squares[v] = all(0);
        factors[v] = load(&columns(width, i + v * lane_count));
      }
      for (Index j = 0; j < width; ++j) {
#pragma GCC unroll 4
        for (Index v = 0; v < together; ++v) {
          const Lanes u = kernel_.scaled(load(&columns(j, i + v * lane_count)) - all(point[j]), j);
          squares[v] = hn::MulAdd(u, u, squares[v]);
          if constexpr (higher_order) factors[v] *= kernel_.polynomial(u * u);
        }
      }
#pragma GCC unroll 4
      for (Index v = 0; v < together; ++v) {
        sum += times_exp(factors[v], hn::MulAdd(squares[v], all(-0.5), all(kernel_.log_height())));
      }
    }
    return total(sum);
  }

  const ScaledKernel& kernel_;
  mf::BatchView points_;
};

}  // namespace kde
