// The covariance times a few vectors, in one pass over the rows and without forming it.
#pragma once

#include <array>

#include "manifork/matrices.hpp"
#include "manifork/rows.hpp"
#include "manifork/simd.hpp"

namespace pca {

using mf::Index;

// With the vectors as the rows of U and the centred data as those of Y: adds (W Y U^T)^T Y.
// Lanes lie along the columns of the data, which are wide where a covariance is not formed.
class ThinProduct {
 public:
  // Vectors are taken five at a time; the sums have as many rows as `padded()` returns.
  static constexpr Index group = 5;

  static mf::Matrix padded(const mf::Matrix& vectors) {
    mf::Matrix rows =
        mf::Matrix::Zero((vectors.rows() + group - 1) / group * group, vectors.cols());
    rows.topRows(vectors.rows()) = vectors;
    return rows;
  }

  ThinProduct(const mf::Matrix& vectors, const mf::Vector& centre, const mf::Block& block)
      : vectors_(vectors),
        centre_(centre.data()),
        rows_(block.values.data()),
        count_(block.count()),
        width_(centre.size()),
        whole_(width_ / chunk * chunk),
        scores_(mf::Matrix::Zero(count_ + tile, vectors.rows())),
        ahead_(rows_ + count_ * width_),
        // Enough lines at each step of the two products to fetch the next block meanwhile.
        lines_per_step_(mf::simd::lane_count * tile * group /
                        (16.0 * static_cast<double>(vectors.rows()))) {
    for (Index row = 0; row < count_; row += tile) {
      for (Index k = 0; k < vectors.rows(); k += group) add_scores(row, k);
    }
    for (Index row = 0; row < count_; ++row) {
      for (Index j = whole_; j < width_; ++j) scores_.row(row) += centred(row, j) * vectors.col(j);
      if (block.weights != nullptr) scores_.row(row) *= block.weights[row];
    }
  }

  void add_to(double* sums) {
    for (Index j = 0; j < whole_; j += chunk) {
      for (Index k = 0; k < vectors_.rows(); k += group) add_products(j, k, sums);
    }
    for (Index j = whole_; j < width_; ++j) {
      for (Index row = 0; row < count_; ++row) {
        for (Index k = 0; k < vectors_.rows(); ++k)
          sums[k * width_ + j] += centred(row, j) * scores_(row, k);
      }
    }
  }

 private:
  using Lanes = mf::simd::Lanes;
  // Rows in the first product and vectors of columns in the second: as many as the registers hold.
  static constexpr Index tile = mf::simd::lane_count >= 8 ? 4 : 2;
  static constexpr Index chunk = tile * mf::simd::lane_count;
  using Sums = std::array<std::array<Lanes, group>, tile>;

  double centred(Index row, Index column) const {
    return rows_[row * width_ + column] - centre_[column];
  }

  // Moves on by `steps` steps' worth, and returns where they start and their stride.
  std::pair<const double*, Index> take_prefetches(Index steps) {
    const auto stride = static_cast<Index>(std::ceil(8 * lines_per_step_));
    return {std::exchange(ahead_, ahead_ + steps * stride), stride};
  }

  HWY_NOINLINE void add_scores(Index row, Index first) {
    using namespace mf::simd;
    std::array<const double*, tile> y;
    for (Index i = 0; i < tile; ++i) y[i] = rows_ + std::min(row + i, count_ - 1) * width_;
    const double* u = &vectors_(first, 0);
    Sums sums;
    for (auto& own : sums) own.fill(all(0));
    auto [ahead, stride] = take_prefetches(whole_ / lane_count);
    for (Index j = 0; j < whole_; j += lane_count, ahead += stride) {
      __builtin_prefetch(ahead, 0, 2);
      std::array<Lanes, tile> values;
      for (Index i = 0; i < tile; ++i) values[i] = load(y[i] + j) - load(centre_ + j);
      for (Index k = 0; k < group; ++k) {
        const Lanes entry = load(u + k * width_ + j);
        for (Index i = 0; i < tile; ++i) sums[i][k] = hn::MulAdd(values[i], entry, sums[i][k]);
      }
    }
    // Unrolled, or the sums would live in memory throughout.
#pragma GCC unroll 32
    for (Index n = 0; n < tile * group; ++n) {
      scores_(row + n / group, first + n % group) = total(sums[n / group][n % group]);
    }
  }

  void add_products(Index column, Index first, double* out) {
    using namespace mf::simd;
    Sums sums;
    std::array<Lanes, tile> centre;
    out += first * width_ + column;
    for (Index i = 0; i < tile; ++i) {
      centre[i] = load(centre_ + column + i * lane_count);
      for (Index k = 0; k < group; ++k) sums[i][k] = load(out + k * width_ + i * lane_count);
    }
    auto [ahead, stride] = take_prefetches(count_);
    for (Index row = 0; row < count_; ++row, ahead += stride) {
      __builtin_prefetch(ahead, 0, 2);
      const double* y = rows_ + row * width_ + column;
      const double* scores = &scores_(row, first);
      std::array<Lanes, tile> values;
      for (Index i = 0; i < tile; ++i) values[i] = load(y + i * lane_count) - centre[i];
      for (Index k = 0; k < group; ++k) {
        for (Index i = 0; i < tile; ++i)
          sums[i][k] = hn::MulAdd(values[i], all(scores[k]), sums[i][k]);
      }
    }
    for (Index i = 0; i < tile; ++i) {
      for (Index k = 0; k < group; ++k) store(sums[i][k], out + k * width_ + i * lane_count);
    }
  }

  const mf::Matrix& vectors_;
  const double* centre_;
  const double* rows_;
  Index count_;
  Index width_;
  Index whole_;  // The columns that fill whole chunks.
  mf::Matrix scores_;
  const double* ahead_;
  double lines_per_step_;
};

// sum_i w_i (U (y_i - m)) (y_i - m)^T, with a row for each row of U.
inline mf::Matrix scatter_times(const mf::Rows& rows, const mf::Vector& centre,
                                const mf::Matrix& vectors) {
  const mf::Matrix padded = ThinProduct::padded(vectors);
  const mf::Vector sums =
      rows.sum(padded.size(), [&](const mf::Block& block, mf::VectorSpan total) {
        ThinProduct(padded, centre, block).add_to(total.data());
      });
  return mf::BatchView(sums.data(), vectors.rows(), vectors.cols());
}

}  // namespace pca
