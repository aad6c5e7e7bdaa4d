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
  const mf::Vector origin = rows.row(rows.heaviest());
  const mf::Vector sums =
      rows.sum(rows.width() + 1, [&](const mf::Block& block, mf::VectorSpan total) {
        total[rows.width()] +=
            mf::simd::add_deviations(block.values, block.weights, origin.data(), total.data());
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
