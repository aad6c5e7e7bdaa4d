// A shard's mean and scatter, taken about its own rows so that a large offset costs no digits.
#pragma once

#include "manifork/matrices.hpp"
#include "manifork/rows.hpp"
#include "manifork/tiles.hpp"

namespace pca {

using mf::Index;

struct Spread {
  mf::Vector mean;
  double squares;  // sum w |y - mean|^2
};

inline Spread spread_of(const mf::Rows& rows) {
  const mf::Vector origin = rows.row(0);
  const mf::Vector sums =
      rows.sum(rows.width() + 1, [&](const mf::Block& block, mf::VectorSpan total) {
        mf::simd::PerRow squares{};
        mf::simd::PerRow weights;
        weights.fill(1);
        mf::simd::for_each_tile(
            block.values, [&](const mf::simd::Tile& tile, Index first, Index count) {
              if (block.weights != nullptr)
                std::copy_n(block.weights + first, count, weights.begin());
              tile.squared_distances(origin.data(), squares);
              tile.add(weights, total.data(), origin.data());
              total[rows.width()] +=
                  mf::view(weights.data(), count).dot(mf::view(squares.data(), count));
            });
      });
  const mf::Vector shift = sums.head(rows.width()) / rows.total_weight();
  return {origin + shift,
          std::max(sums[rows.width()] - rows.total_weight() * shift.squaredNorm(), 0.0)};
}

// The mean of w (y - centre) (y - centre)^T over about `wanted` rows, in runs all along the shard.
inline mf::Matrix covariance_of(const mf::Rows& rows, const mf::Vector& centre, Index wanted) {
  const Index width = rows.width();
  const Index run = wanted >= rows.count() ? 256 : 16;
  const Index all_runs = (rows.count() - 1) / run + 1;
  const Index runs = std::min(all_runs, (wanted - 1) / run + 1);
  const Index runs_a_product = 256 / run;
  // Each task has a matrix of its own, which must cost little beside its rows.
  const Index grain = std::max({runs / 64, 4 * width / run, 4 * runs_a_product});
  const auto add = [&](Index first, Index last, mf::VectorSpan sums) {
    Eigen::Map<Eigen::MatrixXd> total(sums.data(), width, width);
    Eigen::MatrixXd columns(width, 256);
    mf::Vector scratch;
    for (Index filled = 0; first < last; ++first) {
      const Index row = first * all_runs / runs * run;
      const mf::Block block = rows.block(row, std::min(run, rows.count() - row), scratch);
      for (Index i = 0; i < block.count(); ++i) {
        const double weight = block.weights != nullptr ? block.weights[i] : 1;
        columns.col(filled++) = std::sqrt(weight) * (mf::row_of(block.values, i) - centre);
        sums[width * width] += weight;
      }
      if (filled + run <= columns.cols() && first + 1 < last) continue;
      total.selfadjointView<Eigen::Lower>().rankUpdate(columns.leftCols(std::exchange(filled, 0)));
    }
  };
  const mf::Vector sums = mf::parallel_sum(runs, grain, width * width + 1, add);
  const mf::BatchView upper(sums.data(), width, width);
  mf::Matrix covariance = upper.selfadjointView<Eigen::Upper>();
  return covariance / std::max(sums[width * width], 1e-300);
}

}  // namespace pca
