// A shard's mean and scatter, taken about its own rows so that a large offset costs no digits.
#pragma once

#include "manifork/outer_products.hpp"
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
  const mf::Matrix sums = mf::outer_products(rows, centre, wanted);
  return sums.bottomRightCorner(rows.width(), rows.width()) / std::max(sums(0, 0), 1e-300);
}

}  // namespace pca
