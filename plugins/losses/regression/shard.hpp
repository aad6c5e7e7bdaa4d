// One shard's rows, and the Gaussian that approximates its posterior.
#pragma once

#include "likelihood.hpp"
#include "manifork/gaussian.hpp"
#include "manifork/panel_cholesky.hpp"

namespace regression {

using mf::panels::Cholesky;

inline std::optional<Cholesky> try_to_factorise(const Matrix& hessian) {
  return Cholesky::of(mf::panels::Panels::of(hessian.rows(), hessian.rows(),
                                             [&](Index i, Index j) { return hessian(i, j); }));
}

inline Cholesky factorise(const Matrix& hessian) {
  std::optional<Cholesky> factor = try_to_factorise(hessian);
  if (!factor) {
    throw mf::bad_input("the features are collinear, and the prior too weak to choose among the ",
                        "fits; leave a feature out, or give a smaller prior_variance");
  }
  return std::move(*factor);
}

class Shard {
 public:
  explicit Shard(const mf::Rows& rows) : rows_(rows) {
    if (rows.count() >= 4 * rows.width()) products_ = products();
  }

  const mf::Rows& rows() const { return rows_; }

  // The sum of w z z^T, where z is 1, the features and the target.
  Matrix products() const {
    if (products_.size() > 0) return products_;
    return mf::outer_products(rows_, Vector::Zero(rows_.width()), rows_.count());
  }

  // Where eta is the same in all rows, so is the curvature.
  Matrix hessian(const Likelihood& likelihood, VectorView beta) const {
    if (likelihood.logistic && !beta.tail(likelihood.features).isZero(0)) {
      return likelihood.curvature(rows_, beta, rows_.count()).hessian;
    }
    const double half_eta = likelihood.intercept ? beta[0] / 2 : 0;
    const double variance =
        likelihood.logistic ? std::pow(2 * std::cosh(half_eta), 2) : likelihood.noise_variance;
    return likelihood.features_part(products()) / variance;
  }

 private:
  mf::Rows rows_;
  Matrix products_;  // Kept where it is small beside the rows.
};

// The mode of likelihood^power N(0, diag(1 / prior)) and the precision there: Laplace's
// approximation, which is exact for the linear family. Newton's method with halved steps.
inline mf::Gaussian laplace(const Likelihood& likelihood, const Shard& shard, double power,
                            const Vector& prior, Vector beta) {
  const auto evaluate = [&](const Vector& at) {
    const mf::Evaluation data = likelihood.evaluate(shard.rows(), at);
    const Vector pull = prior.cwiseProduct(at);
    return mf::Evaluation{power * data.value + at.dot(pull) / 2, power * data.gradient + pull};
  };
  Matrix hessian;
  const auto factorise_here = [&] {
    hessian = power * shard.hessian(likelihood, beta);
    hessian.diagonal() += prior;
    return factorise(hessian);
  };
  mf::Evaluation current = evaluate(beta);
  Cholesky factor = factorise_here();
  double last_decrement = mf::infinity;
  for (int steps = 0; steps < 200; ++steps) {
    // In posterior standard deviations, squared.
    const auto decrement = [&] { return factor.whitened(current.gradient).squaredNorm(); };
    const double negligible = 1e-14 * std::min(current.value, 1.0);
    // A Hessian costs many gradients, so an old one serves while each step gains over a digit.
    if (const double left = decrement();
        likelihood.logistic && steps > 0 && (left > 2e-3 * last_decrement || left < negligible)) {
      factor = factorise_here();
    }
    Vector step = factor.solve(current.gradient);
    last_decrement = decrement();
    // A second linear step only mends rounding.
    if (likelihood.logistic ? last_decrement < negligible : steps == 1) {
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
  throw mf::failure("shard ", shard.rows().shard(), ": its posterior's mode was not found");
}

}  // namespace regression
