// The covariance times a few vectors, in one pass over the rows and without forming it.
#pragma once

#include <array>
#include <vector>

#include "manifork/matrices.hpp"
#include "manifork/memory.hpp"
#include "manifork/rows.hpp"
#include "manifork/simd.hpp"

namespace pca {

using mf::Index;

// Rows in the first product and vectors of columns in the second: as many as the registers hold.
inline constexpr Index tile = mf::simd::lane_count >= 8 ? 4 : 2;
inline constexpr Index chunk = tile * mf::simd::lane_count;
inline constexpr Index slab = 512;
inline constexpr Index largest_group = 6;

// The centre and then the vectors, in rows that zeros fill up to whole chunks and whole groups.
class Operands {
 public:
  Operands(const mf::Vector& centre, const mf::Matrix& vectors, Index group)
      : count_((vectors.rows() + group - 1) / group * group),
        stride_((centre.size() + chunk - 1) / chunk * chunk),
        values_(mf::allocate<double>((1 + count_) * stride_)) {
    mf::BatchSpan rows(values_.get(), 1 + count_, stride_);
    rows.setZero();
    rows.row(0).head(centre.size()) = centre;
    rows.block(1, 0, vectors.rows(), vectors.cols()) = vectors;
  }

  Index count() const { return count_; }
  Index stride() const { return stride_; }
  const double* centre() const { return values_.get(); }
  const double* vector(Index k) const { return &values_[(1 + k) * stride_]; }

 private:
  Index count_;
  Index stride_;
  mf::Buffer<double> values_;
};

// With the vectors as the rows of U and the centred data as those of Y: adds (W Y U^T)^T Y.
// Lanes lie along the columns of the data, and vectors are taken `group` at a time.
template <Index group>
class ThinProduct {
 public:
  ThinProduct(const Operands& operands, const mf::Block& block)
      : operands_(operands),
        stride_(operands.stride()),
        count_(block.count()),
        scores_(mf::Matrix::Zero(count_ + tile, operands.count())),
        ahead_(block.values.data() + block.values.size()),
        // Enough at each step of the two products to fetch the next block meanwhile.
        fetched_a_step_((chunk * group - 1) / (2 * operands.count()) + 1) {
    find_rows(block.values);
    // A slab of a group's columns stays in the level 1 cache for all the rows.
    for (Index j = 0; j < stride_; j += slab) {
      for (Index k = 0; k < operands.count(); k += group) {
        for (Index row = 0; row < count_; row += tile) add_scores(row, j, k);
      }
    }
    for (Index row = 0; block.weights != nullptr && row < count_; ++row) {
      scores_.row(row) *= block.weights[row];
    }
  }

  // The sums have the shape of the operands' vectors.
  void add_to(double* sums) {
    for (Index j = 0; j < stride_; j += chunk) {
      for (Index k = 0; k < operands_.count(); k += group) add_products(j, k, sums);
    }
  }

 private:
  using Lanes = mf::simd::Lanes;
  using Sums = std::array<std::array<Lanes, group>, tile>;

  HWY_INLINE static Sums zeros() {
    Sums sums;
#pragma GCC unroll 32
    for (Index n = 0; n < tile * group; ++n) sums[n / group][n % group] = mf::simd::all(0);
    return sums;
  }

  // A row is read on into the next, which meets only zeros. So the last rows need a longer copy.
  void find_rows(mf::BatchView values) {
    const Index width = values.cols();
    const Index copied = std::min((stride_ - 1) / width, count_);
    last_rows_.setZero(copied * width + stride_);
    std::copy_n(values.data() + (count_ - copied) * width, copied * width, last_rows_.data());
    rows_.resize(count_ + tile, last_rows_.data());
    for (Index i = 0; i < count_; ++i) {
      const Index among_last = i - (count_ - copied);
      rows_[i] = among_last < 0 ? values.data() + i * width : &last_rows_[among_last * width];
    }
  }

  // Moves on by so many steps' worth, and returns where they start.
  const double* take_prefetches(Index steps) {
    return std::exchange(ahead_, ahead_ + steps * fetched_a_step_);
  }

  HWY_INLINE void prefetch(const double*& ahead) const {
    __builtin_prefetch(ahead, 0, 2);
    if (fetched_a_step_ > 8) __builtin_prefetch(ahead + 8, 0, 2);
    ahead += fetched_a_step_;
  }

  HWY_NOINLINE void add_scores(Index row, Index column, Index first) {
    using namespace mf::simd;
    std::array<const double*, tile> y;
    std::copy_n(&rows_[row], tile, y.begin());
    const double* u = operands_.vector(first);
    Sums sums = zeros();
    const Index end = std::min(column + slab, stride_);
    const double* ahead = take_prefetches((end - column) / lane_count);
    for (Index j = column; j < end; j += lane_count) {
      prefetch(ahead);
      std::array<Lanes, tile> values;
      for (Index i = 0; i < tile; ++i) values[i] = load(y[i] + j) - load(operands_.centre() + j);
      for (Index k = 0; k < group; ++k) {
        const Lanes entry = load(u + k * stride_ + j);
        for (Index i = 0; i < tile; ++i) sums[i][k] = hn::MulAdd(values[i], entry, sums[i][k]);
      }
    }
    // Unrolled, or the sums would live in memory throughout.
#pragma GCC unroll 32
    for (Index n = 0; n < tile * group; ++n) {
      scores_(row + n / group, first + n % group) += total(sums[n / group][n % group]);
    }
  }

  HWY_NOINLINE void add_products(Index column, Index first, double* out) {
    using namespace mf::simd;
    Sums sums = zeros();
    const double* centre = operands_.centre() + column;
    const double* ahead = take_prefetches(count_);
    for (Index row = 0; row < count_; ++row) {
      prefetch(ahead);
      const double* y = rows_[row] + column;
      const double* scores = &scores_(row, first);
      std::array<Lanes, tile> values;
      for (Index i = 0; i < tile; ++i) {
        values[i] = load(y + i * lane_count) - load(centre + i * lane_count);
      }
      for (Index k = 0; k < group; ++k) {
        for (Index i = 0; i < tile; ++i) {
          sums[i][k] = hn::MulAdd(values[i], all(scores[k]), sums[i][k]);
        }
      }
    }
#pragma GCC unroll 32
    for (Index n = 0; n < tile * group; ++n) {
      double* sum = out + (first + n / tile) * stride_ + column + n % tile * lane_count;
      store(load(sum) + sums[n % tile][n / tile], sum);
    }
  }

  const Operands& operands_;
  Index stride_;
  Index count_;
  std::vector<const double*> rows_;
  mf::Vector last_rows_;
  mf::Matrix scores_;
  const double* ahead_;
  Index fetched_a_step_;
};

// sum_i w_i (U (y_i - m)) (y_i - m)^T, with a row for each row of U.
template <Index group = 2>
mf::Matrix scatter_times(const mf::Rows& rows, const mf::Vector& centre,
                         const mf::Matrix& vectors) {
  if constexpr (group < largest_group) {  // The least size that needs no more groups.
    const Index groups = (vectors.rows() - 1) / largest_group + 1;
    if (group * groups < vectors.rows()) return scatter_times<group + 1>(rows, centre, vectors);
  }
  const Operands operands(centre, vectors, group);
  const mf::Vector sums = rows.sum(operands.count() * operands.stride(),
                                   [&](const mf::Block& block, mf::VectorSpan total) {
                                     ThinProduct<group>(operands, block).add_to(total.data());
                                   });
  return mf::as_matrix(sums, operands.stride()).topLeftCorner(vectors.rows(), vectors.cols());
}

}  // namespace pca
