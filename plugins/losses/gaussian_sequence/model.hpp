// Observations of the sequence, and the priors of one regularity alpha.
#pragma once

#include <cmath>

#include "manifork/arrays.hpp"

namespace sequence {

using Array = Eigen::ArrayXd;
using mf::Index;
using mf::Vector;

// values_i ~ N(theta_i, 1 / sizes_i). A size of 0 tells nothing.
struct Observation {
  Array values;
  Array sizes;
};

// Independent coefficients of mean 0.
struct Prior {
  Array precisions;
  double alpha = mf::unknown;  // For a mixture, its mean.
  double cutoff = mf::unknown;
  // For a mixture over alpha: the variance of the posterior mean over alpha, over its square.
  Array disagreement = {};
  Vector evidence = {};  // Over the grid, where a marginal likelihood chose alpha.
};

struct Shard {
  Array values;
  double size;
  Prior own = {};  // Under a local tuning.

  Observation observation() const { return {values, Array::Constant(values.size(), size)}; }
};

// p_i = i^(1 + 2 alpha)
inline Array prior_precisions(double alpha, Index count) {
  Array precisions(count);
  for (Index i = 0; i < count; ++i) precisions[i] = std::pow(i + 1, 1 + 2 * alpha);
  return precisions;
}

}  // namespace sequence
