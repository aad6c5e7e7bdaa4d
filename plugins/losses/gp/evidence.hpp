// The two measures of how well hyperparameters fit the rows of all shards.
#pragma once

#include "design.hpp"
#include "expert.hpp"

namespace gp {

using Workshop = mf::Workshop<Shard>;

struct Score {
  double log_likelihood = -mf::infinity;  // Stays so where a covariance is singular.
  double rows = 1;
  Vector gradient = {};  // By the logarithms of the hyperparameters.
};

// Every call is collective.
class Evidence {
 public:
  virtual ~Evidence() = default;

  // Prepares for hyperparameters near these. Returns whether the scores are then approximate.
  virtual bool adapt(const Hyperparameters& /*kernel*/) { return false; }

  // Whether these are near enough to those that it was prepared for.
  virtual bool suits(const Hyperparameters& /*kernel*/) const { return true; }

  virtual Index rounds_with_gradient() const = 0;
  virtual Score score(const Hyperparameters& kernel, bool with_gradient) const = 0;
};

// Gives each shard that fraction of its rows to fit to. The choice goes by a row's place
// among all rows, so contiguous shards of any number choose alike.
inline void choose_fitted_rows(const Workshop& workshop, const Units& units, uint64_t seed,
                               const Vector& fractions) {
  const mf::Shards shards = workshop.shards();
  for (Index index = 0, start = 0; index < shards.count(); start += shards.rows(index++)) {
    Shard* shard = workshop.shard(index);
    if (shard == nullptr) continue;
    shard->fitted = units.sample(shard->rows, 0, shard->rows.count(), [&](Index row) {
      return Hash(seed).add(start + row).uniform() < fractions[index];
    });
  }
}

// Moves the fitted rows of this process into its first shard. Their sums are the same, and a shard
// of few rows would cost as much as one of hundreds.
inline void merge_fitted_rows(const Workshop& workshop) {
  std::vector<Sample*> samples;
  Index count = 0;
  for (Index index = 0; index < workshop.shards().count(); ++index) {
    if (Shard* shard = workshop.shard(index)) {
      samples.push_back(&shard->fitted);
      count += shard->fitted.count();
    }
  }
  if (samples.size() < 2) return;
  Sample all{Batch(count, samples[0]->inputs.cols()), Vector(count), Vector(count)};
  Index first = 0;
  for (Sample* sample : samples) {
    const Sample own = std::exchange(*sample, {});
    all.inputs.middleRows(first, own.count()) = own.inputs;
    all.targets.segment(first, own.count()) = own.targets;
    all.weights.segment(first, own.count()) = own.weights;
    first += own.count();
  }
  *samples[0] = std::move(all);
}

// The variational bound of the pooled rows: a round for the value and one for the gradient.
class PooledBound final : public Evidence {
 public:
  // `weight` is that of the fitted rows.
  PooledBound(const Workshop& workshop, const Design& design, const Batch& candidates,
              Index most_points, double weight)
      : workshop_(workshop),
        design_(design),
        candidates_(candidates),
        most_points_(most_points),
        weight_(weight) {}

  // With points to spare, or the bound would keep the lengths and the noise from shrinking.
  bool adapt(const Hyperparameters& kernel) override {
    roughest_ = kernel;
    roughest_.lengths *= 0.7;
    roughest_.noise *= 0.2;
    points_ = select_points(roughest_, candidates_, most_points_, tolerance(roughest_));
    return points_.rows() < candidates_.rows();
  }

  bool suits(const Hyperparameters& kernel) const override {
    return (kernel.lengths.array() >= roughest_.lengths.array()).all() &&
           tolerance(kernel) >= tolerance(roughest_);
  }

  Index rounds_with_gradient() const override { return 2; }

  Score score(const Hyperparameters& kernel, bool with_gradient) const override {
    const auto sum = [&](Index size, auto add) {
      return workshop_.pure_sum(kernel.values(), size,
                                [&](const Shard& shard, auto sums) { add(shard.fitted, sums); });
    };
    try {  // Every process factorises the same matrices, so all throw or none.
      Basis basis(kernel, points_, jitter);
      Vector totals =
          sum(design_.message_size(basis), [&](const Sample& sample, mf::VectorSpan sums) {
            InducingSums::add(basis, sample, sums);
          });
      const InducingFit fit = design_.fit(std::move(basis), std::move(totals));
      return {fit.bound(), fit.count(), with_gradient ? fit.gradient(sum) : Vector()};
    } catch (const NotPositive&) {
      return {};
    }
  }

 private:
  static constexpr double jitter = 1e-9;

  // The share of the variance that may be left at each row, for the bound to lose under half a nat.
  double tolerance(const Hyperparameters& kernel) const {
    return std::max(kernel.noise / (kernel.variance * weight_), jitter);
  }

  Workshop workshop_;
  const Design& design_;
  const Batch& candidates_;
  Index most_points_;
  double weight_;
  Hyperparameters roughest_{};
  Batch points_;
};

// The sum of the experts' own log marginal likelihoods, in one round.
class SummedLikelihood final : public Evidence {
 public:
  explicit SummedLikelihood(const Workshop& workshop) : workshop_(workshop) {}

  // The part of each shard's rows to fit to, for about `budget` in all. Thin shards would say
  // nothing about fine detail, so it leaves out whole shards before it thins them.
  static Vector fractions(const Vector& rows, double budget) {
    constexpr double fewest = 500;
    constexpr double most = 2000;
    const double each =
        std::clamp(std::floor(budget / static_cast<double>(rows.size())), fewest, most);
    const Vector taken = rows.cwiseMin(rows.sum() <= budget ? most : each);
    const double total = taken.sum();
    Vector result = Vector::Zero(rows.size());
    double owed = 0;  // In rows times the total: whole numbers, which no CPU rounds.
    for (Index shard = 0; shard < rows.size(); ++shard) {
      owed += budget * taken[shard];
      if (owed <= 0 || taken[shard] == 0) continue;
      owed -= total * taken[shard];
      result[shard] = taken[shard] / rows[shard];
    }
    return result;
  }

  Index rounds_with_gradient() const override { return 1; }

  Score score(const Hyperparameters& kernel, bool with_gradient) const override {
    const Index slopes = with_gradient ? kernel.lengths.size() + 2 : 0;
    const Vector totals = workshop_.pure_sum(kernel.values(), 2 + slopes,
                                             [&](const Shard& shard, mf::VectorSpan sums) {
                                               if (shard.fitted.count() == 0) return;
                                               sums[1] = static_cast<double>(shard.fitted.count());
                                               try {
                                                 const Expert expert(kernel, shard.fitted);
                                                 sums[0] = expert.log_likelihood();
                                                 if (with_gradient)
                                                   sums.tail(slopes) = expert.gradient();
                                               } catch (const NotPositive&) {
                                                 sums[0] = -mf::infinity;
                                               }
                                             });
    return {totals[0], totals[1], totals.tail(slopes)};
  }

 private:
  Workshop workshop_;
};

}  // namespace gp
