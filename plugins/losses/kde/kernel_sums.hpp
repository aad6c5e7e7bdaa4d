// The estimate itself: sum_i w_i prod_j K((x_j - y_ij) / h_j) / h_j, with vector lanes across rows.
#pragma once

#include "kernel.hpp"
#include "manifork/rows.hpp"
#include "manifork/simd.hpp"

namespace kde {

class KernelSums {
 public:
  KernelSums(const Kernel& kernel, const Vector& bandwidth)
      : polynomial_(kernel.polynomial()), inverse_bandwidth_(bandwidth.cwiseInverse()) {
    // The constant goes into the exponent, so that its factors cannot overflow on the way.
    const double leading = polynomial_[0];
    for (double& coefficient : polynomial_) coefficient /= leading;
    for (const double inverse : inverse_bandwidth_) log_height_ += std::log(leading * inverse);
    if (!(log_height_ < 600)) {
      throw mf::bad_input("loss.bandwidth: the density overflows with a bandwidth as small as ",
                          bandwidth.minCoeff(), "; rescale the columns");
    }
  }

  // One sum for each of the points.
  Vector over(const mf::Rows& rows, const mf::Batch& points) const {
    return rows.sum(points.rows(), [&](const mf::Block& block, mf::VectorSpan sums) {
      const mf::Batch columns = padded_columns(block);
      mf::parallel_sum(points.rows(), points_a_task, 0,
                       [&](Index first, Index last, const mf::VectorSpan& /*none*/) {
                         for (Index k = first; k < last; ++k) {
                           const double* point = mf::row_of(mf::as_batch(points), k).data();
                           sums[k] += polynomial_.size() == 1 ? at<false>(columns, point)
                                                              : at<true>(columns, point);
                         }
                       });
    });
  }

 private:
  static constexpr Index points_a_task = 256;

  // A row for each column, then the weights, filled up to whole vectors with rows of no weight.
  static mf::Batch padded_columns(const mf::Block& block) {
    constexpr Index lanes = mf::simd::lane_count;
    const Index width = block.values.cols();
    mf::Batch columns = mf::Batch::Zero(width + 1, (block.count() + lanes - 1) / lanes * lanes);
    for (Index i = 0; i < block.count(); ++i) {
      for (Index j = 0; j < width; ++j) columns(j, i) = block.values(i, j);
      columns(width, i) = block.weights != nullptr ? block.weights[i] : 1;
    }
    return columns;
  }

  template <bool higher_order>
  double at(const mf::Batch& columns, const double* point) const {
    using namespace mf::simd;
    const Index width = columns.rows() - 1;
    Lanes sum = all(0);
    for (Index i = 0; i < columns.cols(); i += lane_count) {
      Lanes exponent = all(log_height_);
      Lanes factor = load(&columns(width, i));
      for (Index j = 0; j < width; ++j) {
        const Lanes u = (load(&columns(j, i)) - all(point[j])) * all(inverse_bandwidth_[j]);
        const Lanes square = u * u;
        exponent = hn::MulAdd(square, all(-0.5), exponent);
        if constexpr (higher_order) {
          Lanes value = all(polynomial_.back());
          for (Index power = std::ssize(polynomial_) - 2; power >= 0; --power) {
            value = hn::MulAdd(value, square, all(polynomial_[power]));
          }
          factor = factor * value;
        }
      }
      // Far rows add exactly 0, and never a slow subnormal number or 0 times infinity.
      const Lanes term = factor * hn::Exp(tag, hn::Max(exponent, all(-700)));
      sum = sum + hn::IfThenElseZero(exponent > all(-700), term);
    }
    return total(sum);
  }

  std::vector<double> polynomial_;
  Vector inverse_bandwidth_;
  double log_height_ = 0;
};

}  // namespace kde
