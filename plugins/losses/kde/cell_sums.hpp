// The estimate for many rows of one column, from their moments in narrow cells.
//
// For a row at t and a point at u bandwidths from a cell's centre,
//   phi^(m)(u - t) = phi(u) sum_k He_{k+m}(u) t^k / k!   for even m.
// With |t| <= 1/32, sixteen terms leave only rounding, far out in the tails too.
#pragma once

#include "kernel_sums.hpp"

namespace kde {

class CellSums {
 public:
  // The cells' width is a power of 2, so their centres are exact.
  CellSums(const ScaledKernel& kernel, const Vector& points)
      : kernel_(kernel),
        points_(points),
        step_(std::exp2(std::floor(std::log2(kernel.bandwidth(0) / 16)))),
        first_(std::floor((points.minCoeff() - kernel.reach(0)) / step_)),
        cells_(std::ceil((points.maxCoeff() + kernel.reach(0)) / step_) + 1 - first_) {}

  bool pays_for(Index rows) const {
    return points_.size() >= 8 && std::abs(first_) < 0x1p50 &&
           cells_ <= std::min(static_cast<double>(rows) / 4, 0x1p18);
  }

  Vector over(const mf::Rows& rows) const {
    const mf::Batch series = series_of(moments_of(rows));
    Vector sums(points_.size());
    mf::parallel_sum(sums.size(), 64, 0, [&](Index first, Index last, const mf::VectorSpan&) {
      for (Index k = first; k < last; ++k) sums[k] = at(series, points_[k]);
    });
    return sums;
  }

 private:
  static constexpr Index terms = 16;

  Index cells() const { return static_cast<Index>(cells_); }

  // sum w t^k, cell by cell. Rows beyond the cells reach no point.
  Vector moments_of(const mf::Rows& rows) const {
    return rows.sum(cells() * terms, [&](const mf::Block& block, mf::VectorSpan sums) {
      const double per_step = 1 / step_;
      const double scale = step_ / kernel_.bandwidth(0);
      for (Index i = 0; i < block.count(); ++i) {
        const double place = block.values(i, 0) * per_step;
        const double centre = std::rint(place);
        if (!(centre >= first_ && centre < first_ + cells_)) continue;
        const double t = (place - centre) * scale;
        const double square = t * t;
        Eigen::Vector4d powers(1, t, square, square * t);
        if (block.weights != nullptr) powers *= block.weights[i];
        const Index start = static_cast<Index>(centre - first_) * terms;
        for (Index k = 0; k < terms; k += 4, powers *= square * square) {
          sums.segment<4>(start + k) += powers;
        }
      }
    });
  }

  // The coefficient of He_n in row n, with a column for each cell and then a vector of zeros.
  mf::Batch series_of(const Vector& moments) const {
    const Index order = kernel_.unscaled().order();
    const mf::BatchView by_cell(moments.data(), cells(), terms);
    mf::Batch series = mf::Batch::Zero(terms + order - 2, cells() + mf::simd::lane_count);
    for (Index m = 0; m < order; m += 2) {
      // Over the polynomial's constant, which is part of the kernel's height.
      double factor =
          Kernel::coefficient(m / 2) * normal_derivative(0, 0) / kernel_.unscaled().at(0);
      for (Index k = 0; k < terms; factor /= static_cast<double>(++k)) {
        series.row(k + m).head(cells()) += factor * by_cell.col(k).transpose();
      }
    }
    return series;
  }

  double at(const mf::Batch& series, double point) const {
    using namespace mf::simd;
    const auto cell = [&](double place) {
      return static_cast<Index>(std::clamp(place / step_ - first_, 0.0, cells_ - 1));
    };
    const Index last = cell(point + kernel_.reach(0));
    Lanes sum = all(0);
    for (Index i = cell(point - kernel_.reach(0)); i <= last; i += lane_count) {
      const Lanes centres = hn::Iota(tag, first_ + static_cast<double>(i)) * all(step_);
      const Lanes u = (all(point) - centres) * all(1 / kernel_.bandwidth(0));
      Lanes before = all(0);
      Lanes hermite = all(1);
      Lanes value = all(0);
      for (Index n = 0; n < series.rows(); ++n) {
        value = hn::MulAdd(load(&series(n, i)), hermite, value);
        before = std::exchange(hermite, u * hermite - all(static_cast<double>(n)) * before);
      }
      sum += times_exp(value, hn::MulAdd(u * u, all(-0.5), all(kernel_.log_height())));
    }
    return total(sum);
  }

  const ScaledKernel& kernel_;
  Vector points_;
  double step_;
  double first_;  // The first cell's centre, in steps.
  double cells_;
};

}  // namespace kde
