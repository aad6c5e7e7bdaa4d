// The passes over a shard's rows. A row's loss depends on the coefficients through one number, its
// linear predictor eta, so its gradient is slope * x and its Hessian curvature * x x^T.
#pragma once

// clang-format off
#include "manifork/tiles.hpp"
// clang-format on
#include "manifork/evaluation.hpp"
#include "manifork/rows.hpp"
#include "manifork/sandwich.hpp"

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
    Vector slopes = Vector::Zero(features + 1);  // The target's is 0.
    slopes.head(features) = beta.tail(features);
    const double offset = intercept ? beta[0] : 0;
    const Vector sums = rows.sum(4 + features, [&](const mf::Block& block, mf::VectorSpan total) {
      add_block(block, slopes, offset, total);
    });
    return {.value = sums[0],
            .gradient = sums.segment(3 + features - size(), size()),
            .extras = sums.segment(1, 1)};
  }

  // From every `stride`th block of rows. Only if asked, with the gradients' outer products.
  struct Second {
    mf::Sandwich sums;
    double weight;
    double curvature;
  };

  Second second_order(const mf::Rows& rows, VectorView beta, bool with_outer = false,
                      Index stride = 1) const {
    const Index n = size();
    const Index area = n * n;
    const Vector total =
        rows.sum(3 + (with_outer ? 2 : 1) * area, [&](const mf::Block& block, mf::VectorSpan sums) {
          if (block.first / rows.block_rows() % stride != 0) return;
          const Matrix x = design(block.values);
          const Eigen::ArrayXd w = block.weight_vector();
          const Eigen::ArrayXd mean = means(x, beta);
          const auto spread = [&](const Vector& factors) {
            return mf::flatten(mf::transposed_times(x, mf::scale_rows(factors, x)));
          };
          const Vector curvatures = logistic ? Vector(w * mean * (1 - mean)) : w / noise_variance;
          sums.head<3>() += Eigen::Vector3d(w.square().sum(), w.sum(), curvatures.sum());
          sums.segment(3, area) += spread(curvatures);
          if (!with_outer) return;
          sums.tail(area) +=
              spread((w * (mean - block.values.col(features).array()) / noise_variance).square());
        });
    return {{mf::BatchView(&total[3], n, n),
             mf::BatchView(total.data() + 3 + area, with_outer ? n : 0, n), total[0]},
            total[1],
            total[2]};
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
  struct Terms {
    mf::simd::Lanes value;
    mf::simd::Lanes slope;
    mf::simd::Lanes curvature;
  };

  Terms terms(mf::simd::Lanes eta, mf::simd::Lanes y) const {
    using namespace mf::simd;
    if (!logistic) {
      const Lanes slope = (eta - y) * all(1 / noise_variance);
      return {all(0.5) * slope * (eta - y), slope, all(1 / noise_variance)};
    }
    // By the side that eta is on, so that a sure and right row keeps its digits.
    const Lanes length = hn::Abs(eta);
    const Lanes odds = hn::Exp(tag, all(0) - hn::Min(length, all(700)));
    const Lanes other = odds / (all(1) + odds);
    const auto positive = eta > all(0);
    const Lanes wrong = hn::IfThenElse(positive, all(1) - y, y);
    return {wrong * length + hn::Log1p(tag, odds),
            hn::IfThenElse(positive, wrong - other, other - wrong), other * (all(1) - other)};
  }

  // Adds the value, the curvature, sum_i slope_i, and sum_i slope_i row_i.
  void add_block(const mf::Block& block, const Vector& slopes, double offset,
                 mf::VectorSpan sums) const {
    using namespace mf::simd;
    PerRow eta{};
    PerRow unused{};
    PerRow targets{};
    PerRow factors{};
    Terms total{all(0), all(0), all(0)};
    for_each_tile(block.values, [&](const Tile& tile, Index first, Index count) {
      tile.split(slopes.data(), eta, unused);
      for (Index i = 0; i < count; ++i) targets[i] = block.values(first + i, features);
      if (block.weights != nullptr) std::copy_n(block.weights + first, count, factors.begin());
      for (Index i = 0; i < count; i += lane_count) {
        const Lanes w = hn::IfThenElseZero(hn::FirstN(tag, static_cast<size_t>(count - i)),
                                           block.weights != nullptr ? load(&factors[i]) : all(1));
        const Terms row = terms(load(&eta[i]) + all(offset), load(&targets[i]));
        total = {hn::MulAdd(w, row.value, total.value), hn::MulAdd(w, row.slope, total.slope),
                 hn::MulAdd(w, row.curvature, total.curvature)};
        store(w * row.slope, &factors[i]);
      }
      tile.add(factors, &sums[3]);
    });
    sums.head<3>() +=
        Eigen::Vector3d(mf::simd::total(total.value), mf::simd::total(total.curvature),
                        mf::simd::total(total.slope));
  }
};

inline Matrix invert_curvature(const Matrix& hessian) {
  std::optional<Matrix> inverse = mf::invert_positive(hessian);
  if (!inverse) {
    throw mf::bad_input("the features are collinear, and the prior too weak to choose among the ",
                        "fits; leave a feature out, or give a smaller prior_variance");
  }
  return std::move(*inverse);
}

// The mode of likelihood^power N(0, diag(1 / prior)) and the precision there: Laplace's
// approximation, which is exact for the linear family. Newton's method with halved steps.
inline mf::Gaussian laplace(const Likelihood& likelihood, const mf::Rows& rows, double power,
                            const Vector& prior, Vector beta) {
  const auto evaluate = [&](const Vector& at) {
    const mf::Evaluation data = likelihood.evaluate(rows, at);
    const Vector pull = prior.cwiseProduct(at);
    return mf::Evaluation{power * data.value + at.dot(pull) / 2, power * data.gradient + pull};
  };
  mf::Evaluation current = evaluate(beta);
  Matrix hessian;
  Matrix inverse;
  for (int steps = 0; steps < 200; ++steps) {
    if (steps == 0 || likelihood.logistic) {
      hessian = power * likelihood.second_order(rows, beta).sums.hessian;
      hessian.diagonal() += prior;
      inverse = invert_curvature(hessian);
    }
    Vector step = mf::apply(inverse, current.gradient);
    // In posterior standard deviations, squared. A second linear step only mends rounding.
    const double decrement = step.dot(current.gradient);
    if (likelihood.logistic ? decrement < 1e-14 * std::min(current.value, 1.0) : steps == 1) {
      return {beta - step, std::move(hessian), true};
    }
    mf::Evaluation next = evaluate(beta - step);
    for (int halved = 0; likelihood.logistic && halved < 60; ++halved) {
      if (next.value <= current.value * (1 + 1e-11)) break;
      step /= 2;
      next = evaluate(beta - step);
    }
    beta -= step;
    current = std::move(next);
  }
  throw mf::failure("shard ", rows.shard(), ": its posterior's mode was not found");
}

}  // namespace regression
