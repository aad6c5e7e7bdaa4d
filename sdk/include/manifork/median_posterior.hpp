// The geometric median of Gaussian posteriors in a kernel's feature space: a mixture of them.
#pragma once

#include <algorithm>
#include <vector>

#include "manifork/local_posteriors.hpp"

namespace mf {
namespace detail {

inline double middle_value(Vector values) {
  double* middle = values.data() + (values.size() - 1) / 2;
  std::nth_element(values.data(), middle, values.data() + values.size());
  return *middle;
}

// How far sound shards scatter along each coordinate, so that the kernel does not depend on units.
inline Vector shard_scatter(const std::vector<Gaussian>& laws) {
  const Index count = std::ssize(laws);
  Vector scatter(laws[0].mean.size());
  Vector means(count);
  Vector variances(count);
  for (Index k = 0; k < scatter.size(); ++k) {
    for (Index j = 0; j < count; ++j) {
      means[j] = laws[j].mean[k];
      variances[j] = laws[j].matrix(k, laws[j].diagonal() ? 0 : k);
    }
    const double observed = 1.5 * middle_value((means.array() - middle_value(means)).abs());
    const double expected = std::sqrt(static_cast<double>(count) * middle_value(variances));
    scatter[k] = std::max({observed, expected, 1e-150});
  }
  return scatter;
}

// E k(x, y) - 1 for x ~ a, y ~ b and k = exp(-|(x - y) / lengths|^2 / 2).
inline double kernel_overlap(const Gaussian& a, const Gaussian& b, const Vector& lengths) {
  const Vector units = lengths.cwiseInverse();
  Vector gap = (a.mean - b.mean).cwiseProduct(units);
  Matrix spread = a.matrix + b.matrix;
  if (a.diagonal()) {
    const Eigen::ArrayXd widths = 1 + flatten(spread).array() * units.array().square();
    return std::expm1(-(widths.log() + gap.array().square() / widths).sum() / 2);
  }
  spread = units.asDiagonal() * spread * units.asDiagonal();
  spread.diagonal().array() += 1;
  const std::optional<Matrix> lower = cholesky(spread);
  if (!lower) return -1;
  double exponent = 0;
  for (Index i = 0; i < gap.size(); ++i) {
    gap[i] = (gap[i] - lower->row(i).head(i).dot(gap.head(i))) / (*lower)(i, i);
    exponent += std::log((*lower)(i, i)) + gap[i] * gap[i] / 2;
  }
  return std::expm1(-exponent);
}

// Weiszfeld's iteration, u_j proportional to 1 / dist(law j, mixture). Each shard has one vote.
inline Vector median_weights(const std::vector<Gaussian>& laws) {
  constexpr double reach = 10;  // Of the kernel, in distances between sound shards.
  const Index count = std::ssize(laws);
  const auto m = static_cast<double>(count);
  const Vector scatter = shard_scatter(laws);
  const Vector lengths = reach * std::sqrt(static_cast<double>(scatter.size())) * scatter;
  Matrix overlaps(count, count);
  parallel_for(count, [&](Index i) {
    for (Index j = 0; j <= i; ++j) {
      overlaps(i, j) = overlaps(j, i) = kernel_overlap(laws[i], laws[j], lengths);
    }
  });
  // One pooled standard deviation. Nearer than that, the mixture would collapse onto one shard,
  // which is too narrow for the error of a median.
  const double least_square = 1 / (reach * reach * m);
  Vector weights = Vector::Constant(count, 1 / m);
  for (int step = 0; step < 500; ++step) {
    const Vector toward = apply(overlaps, weights);
    const Eigen::ArrayXd squares = (overlaps.diagonal() - 2 * toward).array() + weights.dot(toward);
    Vector next = squares.max(least_square).rsqrt();
    next /= next.sum();
    const double change = (next - weights).lpNorm<1>();
    weights = next;
    if (change < 1e-12) break;
  }
  weights = (weights.array() < 0.5 / m).select(0, weights);
  return weights / weights.sum();
}

}  // namespace detail

// It compares every pair of shards, so it takes a gather.
inline Combined median_posterior(const Locals& locals) {
  const Packing& form = locals.form();
  const Batch messages = locals.gather(form.side + form.size(), [&](Index shard, VectorSpan out) {
    const Gaussian local = locals[shard];
    out << local.mean, form.pack(local.covariance());
  });
  std::vector<Index> present;
  std::vector<Gaussian> laws;
  for (Index shard = 0; shard < messages.rows(); ++shard) {
    if (locals.shares()[shard] == 0) continue;
    const auto message = row_of(as_batch(messages), shard);
    present.push_back(shard);
    laws.push_back({message.head(form.side), form.unpack(message.tail(form.size()))});
  }
  const Vector weights = detail::median_weights(laws);

  Combined mixture{{Vector::Zero(form.side), Matrix::Zero(form.side, form.columns())},
                   Vector::Zero(messages.rows())};
  for (Index j = 0; j < weights.size(); ++j) {
    mixture.weights[present[j]] = weights[j];
    mixture.posterior.mean += weights[j] * laws[j].mean;
  }
  for (Index j = 0; j < weights.size(); ++j) {
    if (weights[j] == 0) continue;
    const Matrix gap = laws[j].mean - mixture.posterior.mean;
    mixture.posterior.matrix +=
        weights[j] * (laws[j].matrix + (form.full ? times_transposed(gap, gap) : gap.cwiseAbs2()));
  }
  return mixture;
}

}  // namespace mf
