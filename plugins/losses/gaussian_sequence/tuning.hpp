// The ways to choose the prior from the data.
#pragma once

#include <string>
#include <vector>

#include "grid.hpp"
#include "manifork/context.hpp"
#include "manifork/workshop.hpp"

namespace sequence {

using Workshop = mf::Workshop<Shard>;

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
    const Array squares = sums.head(coefficients_);
    const Array products = sums.tail(coefficients_);
    return grid_.best(grid_.scores([&](const Array& v, auto part) {
      const Array lost = 1 / (1 + n * v);
      return (lost * (2 * part(products) - lost * part(squares))).sum();
    }));
  }

  std::string name_;
  Index coefficients_;
  Grid grid_;
};

}  // namespace sequence
