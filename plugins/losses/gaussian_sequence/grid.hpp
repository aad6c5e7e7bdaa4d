// The candidates alpha = 0.1, 0.15, ..., 5, and scores of them: the higher the better.
#pragma once

#include "manifork/host.hpp"
#include "model.hpp"

namespace sequence {

// Of numbers that are at least 1, with a logarithm for each run of them that does not overflow.
inline double sum_of_logs(const Array& values) {
  constexpr Index run = 64;
  double total = 0;
  for (Index first = 0; first < values.size(); first += run) {
    const auto part = values.segment(first, std::min(run, values.size() - first));
    const double product = part.prod();
    total += product < mf::infinity ? std::log(product) : part.log().sum();
  }
  return total;
}

class Grid {
 public:
  static constexpr Index count = 99;

  explicit Grid(Index coefficients)
      : first_(prior_precisions(alpha(0), coefficients).inverse()),
        ratios_(prior_precisions(alpha(1), coefficients).inverse() / first_) {}

  static double alpha(Index index) { return static_cast<double>(index + 2) / 20; }

  // The log marginal likelihood, -sum_i [log(1 + k / p) - k^2 Y^2 / (k + p)] / 2, less what does
  // not depend on alpha and would swamp it.
  Vector evidence(const Observation& data) const {
    const Array signal = data.sizes * data.values.square();
    return scores([&](const Array& v, auto part) {
      const Array growth = 1 + part(data.sizes) * v;
      return -(sum_of_logs(growth) + (part(signal) / growth).sum()) / 2;
    });
  }

  // Minus the unbiased estimate of the risk, sum_i (1 - c)^2 Y^2 + 2 c / k with c = k / (k + p).
  Vector unbiased_risk(const Shard& shard) const {
    return scores([&](const Array& v, auto part) {
      const Array lost = 1 / (1 + shard.size * v);
      return -((lost * part(shard.values)).square() + 2 * v * lost).sum();
    });
  }

  // The totals of score(v, part) over runs of coefficients, where v holds their prior variances
  // 1 / p and part(array) picks them from an array.
  template <class Score>
  Vector scores(Score score) const {
    const auto add = [&](Index first, Index last, mf::VectorSpan sums) {
      const auto part = [&](const Array& all) { return all.segment(first, last - first); };
      Array variances = part(first_);
      for (Index a = 0; a < count; ++a, variances *= part(ratios_))
        sums[a] = score(variances, part);
    };
    Vector values = mf::parallel_sum(first_.size(), 1024, count, add);
    if (!values.allFinite()) throw mf::bad_input("the squares of the data overflow; rescale them");
    return values;
  }

  Prior best(const Vector& scores) const {
    Index index = 0;
    scores.maxCoeff(&index);
    return {prior_precisions(alpha(index), first_.size()), alpha(index)};
  }

  // The one prior whose posterior at these sizes has the mean, and the mean variance, of the
  // mixture with weights exp(evidence). So a combiner needs no mixtures.
  Prior mixture(const Vector& evidence, const Array& sizes) const {
    Array weights = (evidence.array() - evidence.maxCoeff()).exp();
    weights /= weights.sum();
    Array variance = Array::Zero(sizes.size());
    Array squares = variance;
    Array lost = variance;
    double mean_alpha = 0;
    Array precisions = first_.inverse();
    for (Index a = 0; a < count; ++a, precisions /= ratios_) {
      if (weights[a] < 1e-18) continue;
      const Array own = 1 / (sizes + precisions);
      variance += weights[a] * own;
      squares += weights[a] * own.square();
      lost += weights[a] * own * precisions;
      mean_alpha += weights[a] * alpha(a);
    }
    return {lost / variance, mean_alpha, mf::unknown, (squares / variance.square() - 1).max(0)};
  }

 private:
  // The prior variances under the first candidate, and their ratios from each to the next.
  Array first_;
  Array ratios_;
};

}  // namespace sequence
