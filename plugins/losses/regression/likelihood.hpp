// The passes over a shard's rows. A row's loss depends on the coefficients through one number, its
// linear predictor eta, so its gradient is slope * x and its Hessian curvature * x x^T.
#pragma once

#include <utility>

// clang-format off
#include "manifork/tiles.hpp"
// clang-format on
#include "manifork/evaluation.hpp"
#include "manifork/outer_products.hpp"

namespace regression {

using mf::Index;
using mf::Matrix;
using mf::Vector;
using mf::VectorView;

struct Likelihood {
  bool logistic;
  bool intercept;
  Index features;
  double noise_variance = 1;

  Index size() const { return features + (intercept ? 1 : 0); }

  // The value, the gradient, and as the one extra the sum of the rows' curvatures.
  mf::Evaluation evaluate(const mf::Rows& rows, VectorView beta) const {
    const Line line = line_of(beta);
    const Vector sums = rows.sum(4 + features, [&](const mf::Block& block, mf::VectorSpan total) {
      add_block(block, line, total);
    });
    return {.value = sums[0],
            .gradient = sums.segment(3 + features - size(), size()),
            .extras = sums.segment(1, 1)};
  }

  // The sum of curvature * x x^T over about `wanted` rows, and that of the curvatures.
  struct Curvature {
    Matrix hessian;
    double total;
  };

  Curvature curvature(const mf::Rows& rows, VectorView beta, Index wanted) const {
    const Matrix sums = outer_products(rows, beta, wanted,
                                       [](auto w, const Terms& row) { return w * row.curvature; });
    return {features_part(sums), sums(0, 0)};
  }

  // The sum of the outer products of the rows' weighted gradients.
  Matrix gradient_products(const mf::Rows& rows, VectorView beta) const {
    return features_part(outer_products(rows, beta, rows.count(), [](auto w, const Terms& row) {
      return (w * row.slope) * (w * row.slope);
    }));
  }

  // The block of x x^T in a sum of z z^T, where z is 1, the features and the target.
  Matrix features_part(const Matrix& products) const {
    const Index first = intercept ? 0 : 1;
    return products.block(first, first, size(), size());
  }

  // The features, after a column of ones if there is an intercept.
  Matrix design(mf::BatchView rows) const {
    Matrix x(rows.rows(), size());
    if (intercept) x.col(0).setOnes();
    x.rightCols(features) = rows.leftCols(features);
    return x;
  }

  static Vector predictors(const Matrix& x, VectorView beta) {
    Vector eta(x.rows());
    for (Index i = 0; i < x.rows(); ++i) eta[i] = mf::row_of(mf::as_batch(x), i).dot(beta);
    return eta;
  }

  // Of the target.
  Vector means(const Matrix& x, VectorView beta) const {
    Vector eta = predictors(x, beta);
    for (Index i = 0; logistic && i < eta.size(); ++i) eta[i] = 1 / (1 + std::exp(-eta[i]));
    return eta;
  }

 private:
  using Lanes = mf::simd::Lanes;

  // eta = offset + slopes . row, where the target's slope is 0.
  struct Line {
    Vector slopes;
    double offset;
  };

  Line line_of(VectorView beta) const {
    Line line{Vector::Zero(features + 1), intercept ? beta[0] : 0};
    line.slopes.head(features) = beta.tail(features);
    return line;
  }

  // A row's loss is value + log(1 + odds).
  struct Terms {
    Lanes value;
    Lanes odds;
    Lanes slope;
    Lanes curvature;
  };

  HWY_INLINE Terms terms(Lanes eta, Lanes y) const {
    using namespace mf::simd;
    if (!logistic) {
      const Lanes slope = (eta - y) * all(1 / noise_variance);
      return {all(0.5) * slope * (eta - y), all(0), slope, all(1 / noise_variance)};
    }
    // By the side that eta is on, so that a sure and right row keeps its digits.
    const Lanes length = hn::Abs(eta);
    const Lanes odds = hn::Exp(tag, all(0) - hn::Min(length, all(700)));
    const Lanes other = odds / (all(1) + odds);
    const auto positive = eta > all(0);
    const Lanes wrong = hn::IfThenElse(positive, all(1) - y, y);
    return {wrong * length, odds, hn::IfThenElse(positive, wrong - other, other - wrong),
            other * (all(1) - other)};
  }

  // For each tile of a block, sets factors to factor(weights, terms), a vector of rows at a time,
  // and calls use(tile, factors, first row, row count). Lanes past the last row have no weight.
  template <class Factor, class Use>
  void visit_terms(const mf::Block& block, const Line& line, Factor factor, Use use) const {
    using namespace mf::simd;
    PerRow eta{};
    PerRow unused{};
    PerRow targets{};
    PerRow factors{};
    for_each_tile(block.values, [&](const Tile& tile, Index first, Index count) {
      tile.split(line.slopes.data(), eta, unused);
      for (Index i = 0; i < count; ++i) targets[i] = block.values(first + i, features);
      if (block.weights != nullptr) std::copy_n(block.weights + first, count, factors.begin());
      for (Index i = 0; i < count; i += lane_count) {
        const Lanes w = hn::IfThenElseZero(hn::FirstN(tag, static_cast<size_t>(count - i)),
                                           block.weights != nullptr ? load(&factors[i]) : all(1));
        store(factor(w, terms(load(&eta[i]) + all(line.offset), load(&targets[i]))), &factors[i]);
      }
      use(tile, factors, first, count);
    });
  }

  // Adds the value, the curvature, sum_i slope_i, and sum_i slope_i row_i.
  void add_block(const mf::Block& block, const Line& line, mf::VectorSpan sums) const {
    using namespace mf::simd;
    Lanes value = all(0);
    Lanes curvature = all(0);
    Lanes slope = all(0);
    // The product of 1 + odds, less 1: without weights, many rows then share a logarithm.
    Lanes odds = all(0);
    const bool weighted = logistic && block.weights != nullptr;
    const auto add_rows = [&](Lanes w, const Terms& row) {
      value = hn::MulAdd(w, weighted ? row.value + hn::Log1p(tag, row.odds) : row.value, value);
      if (!weighted) odds = hn::MulAdd(w * row.odds, all(1) + odds, odds);
      curvature = hn::MulAdd(w, row.curvature, curvature);
      slope = hn::MulAdd(w, row.slope, slope);
      return w * row.slope;
    };
    Index unlogged = 0;
    visit_terms(block, line, add_rows,
                [&](const Tile& tile, const PerRow& slopes, Index, Index count) {
                  tile.add(slopes, &sums[3]);
                  // Each row at most doubles the product.
                  if ((unlogged += count) < 256) return;
                  value += hn::Log1p(tag, std::exchange(odds, all(0)));
                  unlogged = 0;
                });
    value += hn::Log1p(tag, odds);
    sums.head<3>() += Eigen::Vector3d(total(value), total(curvature), total(slope));
  }

  template <class Factor>
  Matrix outer_products(const mf::Rows& rows, VectorView beta, Index wanted, Factor factor) const {
    const Line line = line_of(beta);
    return mf::outer_products(
        rows, Vector::Zero(rows.width()), wanted, [&](const mf::Block& block, Vector& all) {
          all.resize(block.count());
          visit_terms(block, line, factor,
                      [&](const auto& /*tile*/, const auto& factors, Index first, Index count) {
                        std::copy_n(factors.begin(), count, &all[first]);
                      });
          return all.data();
        });
  }
};

}  // namespace regression
