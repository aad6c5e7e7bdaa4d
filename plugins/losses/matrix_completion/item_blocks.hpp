// The preconditioner: a small block for each item, as in a sweep of alternating least squares.
#pragma once

#include "manifork/decompositions.hpp"
#include "settings.hpp"

namespace completion {

// An item's exact block sums p p^T over its n raters. Here that is n times the mean over all
// ratings, so a round sends one matrix and not one for each item. Every block is then n A + B, and
// one change of basis makes them all diagonal.
class ItemBlocks {
 public:
  // `per_rating` is the mean of p p^T over ratings, and `all_users` its sum over users.
  ItemBlocks(const Settings& settings, const mf::Matrix& per_rating, const mf::Matrix& all_users) {
    mf::Matrix a = std::max(settings.gram_scale(), 0.0) * per_rating;
    mf::Matrix b = mf::Matrix::Zero(a.rows(), a.cols());
    if (settings.unobserved) {
      b = settings.ridge(0) * all_users;
    } else {
      a.diagonal().head(settings.rank).array() += settings.ridge_slope();
      b.diagonal().fill(settings.bias_ridge());
      b.diagonal().head(settings.rank).fill(settings.ridge(0));
    }
    // Scaled to a unit diagonal first, since factors and biases have different units.
    const mf::Vector scales = (a + b).diagonal().cwiseMax(1e-300).cwiseSqrt().cwiseInverse();
    const mf::Matrix scaled = scales.asDiagonal() * (a + b) * scales.asDiagonal();
    const mf::Matrix whiten = mf::Spectrum(scaled).map([](double value) {
      return 1 / std::sqrt(std::max(value, 1e-12));
    }) * scales.asDiagonal();
    const mf::Spectrum shares(mf::congruence(whiten, a));
    basis_ = mf::times(shares.vectors, whiten);
    shares_ = shares.values.cwiseMax(0).cwiseMin(1);
  }

  // Each row times the inverse of its item's block.
  mf::Matrix solve(mf::BatchView rows, const mf::Vector& counts) const {
    return mf::times(divided(mf::times_transposed(rows, basis_), counts), basis_);
  }

  // The sum of each row times its solution.
  double energy(mf::BatchView rows, const mf::Vector& counts) const {
    const mf::Matrix turned = mf::times_transposed(rows, basis_);
    return turned.cwiseProduct(divided(turned, counts)).sum();
  }

 private:
  mf::Matrix divided(mf::Matrix rows, const mf::Vector& counts) const {
    for (Index i = 0; i < rows.rows(); ++i) {
      const double others = std::max(counts[i], 1.0) - 1;
      for (Index j = 0; j < rows.cols(); ++j) rows(i, j) /= 1 + others * shares_[j];
    }
    return rows;
  }

  mf::Matrix basis_;   // T, with T (A + B) T^T = I.
  mf::Vector shares_;  // The diagonal of T A T^T.
};

}  // namespace completion
