// The ways to choose the prior from the data.
#pragma once

#include <string>
#include <vector>

#include "manifork/context.hpp"
#include "manifork/workshop.hpp"
#include "model.hpp"

namespace sequence {

using Workshop = mf::Workshop<Shard>;

// The candidates alpha = 0.1, 0.15, ..., 5, and scores of them: the higher the better.
class Grid {
 public:
  static constexpr Index count = 99;

  explicit Grid(Index coefficients) {
    for (Index a = 0; a < count; ++a) priors_.push_back(prior_precisions(alpha(a), coefficients));
  }

  static double alpha(Index index) { return static_cast<double>(index + 2) / 20; }

  // The log marginal likelihood, -sum_i [log(1 + k / p) - k^2 Y^2 / (k + p)] / 2, less what does
  // not depend on alpha and would swamp it.
  Vector evidence(const Observation& data) const {
    const Array signal = data.sizes * data.values.square();
    return scores([&](const Array& p) {
      return -((1 + data.sizes / p).log() + signal * p / (data.sizes + p)).sum() / 2;
    });
  }

  // Minus the unbiased estimate of the risk, sum_i (1 - c)^2 Y^2 + 2 c / k with c = k / (k + p).
  Vector unbiased_risk(const Shard& shard) const {
    return scores([&](const Array& p) {
      return -((p / (shard.size + p) * shard.values).square() + 2 / (shard.size + p)).sum();
    });
  }

  template <class Score>
  Vector scores(Score score) const {
    Vector values(count);
    for (Index a = 0; a < count; ++a) values[a] = score(priors_[a]);
    if (!values.allFinite()) throw mf::bad_input("the squares of the data overflow; rescale them");
    return values;
  }

  Prior best(const Vector& scores) const {
    Index index = 0;
    scores.maxCoeff(&index);
    return {priors_[index], alpha(index)};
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
    for (Index a = 0; a < count; ++a) {
      if (weights[a] < 1e-18) continue;
      const Array own = 1 / (sizes + priors_[a]);
      variance += weights[a] * own;
      squares += weights[a] * own.square();
      lost += weights[a] * own * priors_[a];
      mean_alpha += weights[a] * alpha(a);
    }
    return {lost / variance, mean_alpha, mf::unknown, (squares / variance.square() - 1).max(0)};
  }

 private:
  std::vector<Array> priors_;
};

// Keeps the first d coefficients as they are, for the least d beyond which all looks like noise:
// k sum_{d < i <= e} Y_i^2 <= 2 e + 4 for every longer candidate e.
inline Prior lepskii(const Observation& data) {
  const Index count = data.values.size();
  std::vector<Index> lengths{0};
  std::vector<double> gains{0};  // Of the coefficients since the candidate before.
  for (int t = 0; lengths.back() < count; ++t) {
    const Index length = std::min<Index>(std::lround(std::exp2(t / 2.0)), count);
    const Index before = lengths.back();
    if (length == before) continue;
    gains.push_back((data.sizes * data.values.square()).segment(before, length - before).sum());
    lengths.push_back(length);
  }
  const auto suffices = [&](size_t d) {
    double energy = 0;
    for (size_t e = d + 1; e < lengths.size(); ++e) {
      energy += gains[e];
      if (energy > static_cast<double>(2 * lengths[e] + 4)) return false;
    }
    return true;
  };
  size_t least = 0;
  while (!suffices(least)) ++least;
  Array precisions = Array::Constant(count, 1e100);
  precisions.head(lengths[least]).setZero();
  return {precisions, mf::unknown, static_cast<double>(lengths[least])};
}

class Tuning {
 public:
  Tuning(std::string name, Index coefficients)
      : name_(std::move(name)), coefficients_(coefficients), grid_(coefficients) {}

  const std::string& name() const { return name_; }
  bool is_local() const { return name_ == "naive" || name_.ends_with("_local"); }
  bool sees_single_shards() const { return is_local() || sums_evidence(); }
  bool cuts_off() const { return name_.starts_with("lepskii"); }
  bool allows_bits() const { return name_ == "pooled" || name_ == "hierarchical"; }

  // From the observation that all shards make together.
  Prior from_pooled(const Observation& data) const {
    return cuts_off() ? lepskii(data) : from_evidence(grid_.evidence(data), data.sizes);
  }

  // One round, or two for cross-validation. A local tuning leaves each shard its own prior, and
  // returns only their mean alpha or cut-off.
  Prior run(const Workshop& workshop) const {
    const double n = workshop.shards().total_weight();
    const Array sizes = Array::Constant(coefficients_, n);
    if (is_local()) {
      const Vector means = workshop.sum(2, [&](Shard& shard, mf::VectorSpan message) {
        shard.own = from_shard(shard, sizes);
        message << shard.size * shard.own.alpha, shard.size * shard.own.cutoff;
      });
      return {{}, means[0] / n, means[1] / n};
    }
    if (sums_evidence()) {
      const auto own_evidence = [&](const Shard& shard, mf::VectorSpan message) {
        message = grid_.evidence(shard.observation());
      };
      return from_evidence(workshop.sum(Grid::count, own_evidence), sizes);
    }
    const Array mean = workshop.sum(coefficients_, [&](const Shard& shard, mf::VectorSpan message) {
      message = shard.size / n * shard.values;
    });
    return name_ == "cv" ? cross_validate(workshop, mean) : from_pooled({mean, sizes});
  }

 private:
  bool sums_evidence() const { return name_ == "interactive" || name_ == "hierarchical_summed"; }

  Prior from_evidence(const Vector& evidence, const Array& sizes) const {
    Prior prior =
        name_.starts_with("hierarchical") ? grid_.mixture(evidence, sizes) : grid_.best(evidence);
    prior.evidence = evidence;
    return prior;
  }

  Prior from_shard(const Shard& shard, const Array& pooled_sizes) const {
    if (cuts_off()) return lepskii(shard.observation());
    if (name_ == "cv_local") return grid_.best(grid_.unbiased_risk(shard));
    return from_evidence(grid_.evidence(shard.observation()), pooled_sizes);
  }

  // Minimises sum_j w_j |c O_j - Y_j|^2, where O_j is the mean of the other shards and
  // c = n / (n + p). In powers of 1 - c, so that a strong signal does not swamp the differences.
  Prior cross_validate(const Workshop& workshop, const Array& mean) const {
    const double n = workshop.shards().total_weight();
    if (!(workshop.shards().shares().maxCoeff() < 1)) {
      throw mf::bad_input("loss.alpha: 'cv' leaves out a shard at a time, so it needs two or more");
    }
    const Array sums = workshop.sum(2 * coefficients_, [&](const Shard& shard, mf::VectorSpan out) {
      const double w = shard.size / n;
      const Array others = (mean - w * shard.values) / (1 - w);
      out.head(coefficients_) = w * others.square();
      out.tail(coefficients_) = w * others * (others - shard.values);
    });
    return grid_.best(grid_.scores([&](const Array& p) {
      const Array lost = p / (n + p);
      return (lost * (2 * sums.tail(coefficients_) - lost * sums.head(coefficients_))).sum();
    }));
  }

  std::string name_;
  Index coefficients_;
  Grid grid_;
};

}  // namespace sequence
