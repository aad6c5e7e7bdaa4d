// Regression on shared inducing points, by Titsias's variational approximation.
//
// With the features of the rows as the columns of F, each times the root of its weight, the shards
// add up G = F F^T and h = F y. For the noise variance s, the coefficients then have the precision
// B = I + G / s and the mean m = B^-1 h / s.
#pragma once

#include <numbers>

#include "basis.hpp"

namespace gp {

class InducingSums {
 public:
  // How many rows have their features in memory at a time.
  static constexpr Index rows_at_a_time = 20 * panel_width;

  // Without G, and with it.
  static Index short_size(const Basis& basis) { return scalars + basis.size(); }
  static Index size(const Basis& basis) {
    return short_size(basis) + basis.size() * (basis.size() + 1) / 2;
  }

  // The sums have either size.
  static void add(const Basis& basis, const Sample& sample, mf::VectorSpan sums) {
    for (Index first = 0; first < sample.count(); first += rows_at_a_time) {
      const Sample part = sample.part(first, std::min(rows_at_a_time, sample.count() - first));
      const Vector roots = part.weights.cwiseSqrt();
      const Vector targets = part.targets.cwiseProduct(roots);
      const Panels features = basis.features(part.inputs, roots).transposed();
      sums[0] += static_cast<double>(part.count());
      sums[1] += part.weights.sum();
      for (const double weight : part.weights) sums[2] += std::log(weight);
      sums[3] += targets.squaredNorm();
      sums.segment(scalars, basis.size()) += inner(features, targets);
      if (sums.size() > short_size(basis)) add_gram(features, &sums[short_size(basis)]);
    }
  }

  InducingSums(const Basis& basis, Vector totals)
      : size_(basis.size()), totals_(std::move(totals)) {}

  double count() const { return totals_[0]; }
  double weight() const { return totals_[1]; }
  double log_weights() const { return totals_[2]; }
  double squared_targets() const { return totals_[3]; }
  Vector projection() const { return totals_.segment(scalars, size_); }

  double gram(Index i, Index j) const {
    const Index row = std::max(i, j);
    return totals_[scalars + size_ + row * (row + 1) / 2 + std::min(i, j)];
  }

 private:
  static constexpr Index scalars = 4;

  Index size_;
  Vector totals_;
};

class InducingFit {
 public:
  InducingFit(Basis basis, Vector totals)
      : sums_(basis, std::move(totals)), posterior_(solve(std::move(basis), sums_)) {}

  const BasisPosterior& posterior() const { return posterior_; }
  double count() const { return sums_.count(); }

  // The prior variance that the inducing points miss, as a share of the noise, in the mean row.
  double unexplained() const {
    double trace = 0;
    for (Index i = 0; i < size(); ++i) trace += sums_.gram(i, i);
    return std::max(sums_.weight() * kernel().variance - trace, 0.0) / (kernel().noise * count());
  }

  // At most the log marginal likelihood, and equal to it if every input is an inducing point.
  double bound() const {
    return -(count() * (std::log(2 * std::numbers::pi * kernel().noise) + unexplained()) -
             sums_.log_weights() + posterior_.precision.log_determinant() + misfit()) /
           2;
  }

  // The bound's derivatives by the logarithms of the hyperparameters. sum(size, add) is a round in
  // which each shard calls add(its sample, its message). With W = L^-1,
  //   d/dK_zx = W^T ((I - B^-1 - m m^T) F + m y^T) / s,
  //   d/dK_zz = -W^T E W / 2, where E = B - 2 I + B^-1 + m m^T.
  template <class Sum>
  Vector gradient(Sum sum) const {
    const Basis& basis = posterior_.basis;
    const Vector& m = posterior_.mean;
    const double s = kernel().noise;
    const Panels w = basis.factor().inverse_factor();
    const Panels covariance = posterior_.precision.inverse();
    const auto shrinkage = [&](Index i, Index j) {
      return (i == j ? 1 : 0) - covariance(i, j) - m[i] * m[j];
    };

    const Panels pull =
        inner(Panels::of(size(), size(), [&](Index i, Index j) { return shrinkage(i, j) / s; }), w);
    const Vector mean_pull = inner(w, m) / s;
    Vector lengths = sum(kernel().lengths.size(), [&](const Sample& sample, mf::VectorSpan sums) {
      constexpr Index step = InducingSums::rows_at_a_time;
      for (Index first = 0; first < sample.count(); first += step) {
        const Sample part = sample.part(first, std::min(step, sample.count() - first));
        const Vector roots = part.weights.cwiseSqrt();
        sums += basis.covariance(part.inputs, roots)
                    .length_gradient(inner(pull, basis.features(part.inputs, roots)), mean_pull,
                                     part.targets.cwiseProduct(roots));
      }
    });

    const Panels e = Panels::of(
        size(), size(), [&](Index i, Index j) { return sums_.gram(i, j) / s - shrinkage(i, j); });
    const Vector none = Vector::Zero(size());
    lengths -= basis.covariance(basis.points())
                   .length_gradient(inner(inner(e, w), w, Symmetry::symmetric), none, none) /
               2;

    double by_variance = -sums_.weight() * kernel().variance / (2 * s);
    for (Index i = 0; i < size(); ++i) by_variance += e(i, i) / 2;
    // Scaling the variance and the noise together changes only n log s and the misfit.
    Vector all(lengths.size() + 2);
    all << lengths, by_variance, (misfit() - count()) / 2 - by_variance;
    return all;
  }

 private:
  static BasisPosterior solve(Basis basis, const InducingSums& sums) {
    const double s = basis.kernel().noise;
    Cholesky precision = factorise(Panels::of(basis.size(), basis.size(), [&](Index i, Index j) {
      return (i == j ? 1 : 0) + sums.gram(i, j) / s;
    }));
    Vector mean = precision.solve(sums.projection() / s);
    return {std::move(basis), std::move(mean), std::move(precision)};
  }

  Index size() const { return posterior_.basis.size(); }
  const Hyperparameters& kernel() const { return posterior_.basis.kernel(); }

  // y^T (F^T F + s I)^-1 y
  double misfit() const {
    return (sums_.squared_targets() - sums_.projection().dot(posterior_.mean)) / kernel().noise;
  }

  InducingSums sums_;
  BasisPosterior posterior_;
};

}  // namespace gp
