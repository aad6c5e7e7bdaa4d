// Fits the hyperparameters that the job leaves open: a scan for the basin, then L-BFGS on their
// logarithms.
#pragma once

#include <vector>

#include "evidence.hpp"
#include "manifork/survey.hpp"

namespace gp {

// What the job gives, with NaN for the rest.
inline Hyperparameters given_hyperparameters(const mf::Context& context, Index inputs) {
  const auto number = [&](const char* name) {
    return context.has(name) ? context.number(name) : mf::unknown;
  };
  return {family_named(context.text("kernel")),
          context.has("length_scale") ? mf::per_column(context, "length_scale", inputs)
                                      : Vector::Constant(inputs, mf::unknown),
          number("variance"), number("noise_variance")};
}

// The size of each hyperparameter that the data suggest, so that the search has no units.
inline Vector natural_sizes(const mf::Survey& survey, const Units& units) {
  const mf::ColumnSummary& summary = survey.summary();
  const Index inputs = units.inputs();
  Vector spread = summary.deviation();
  for (Index j = 0; j < inputs; ++j) spread[j] = std::min(spread[j], survey.extent(j).scale);
  spread = spread.cwiseQuotient(units.scale);
  const double offset = (summary.mean[inputs] - units.target_centre()) / units.target_scale();
  const double variance = spread[inputs] * spread[inputs];
  Vector sizes(inputs + 2);
  sizes << spread.head(inputs) * std::sqrt(static_cast<double>(inputs)), variance + offset * offset,
      variance * summary.weight / summary.count;
  for (double& size : sizes) size = size > 0 ? size : 1;
  return sizes;
}

class Search {
 public:
  Search(const mf::Context& context, const Workshop& workshop, Evidence& evidence,
         const Hyperparameters& given, Vector sizes)
      : context_(context),
        workshop_(workshop),
        evidence_(evidence),
        given_(given),
        sizes_(std::move(sizes)),
        rounds_left_(context.job().integer("stop/max_rounds") - other_rounds) {
    const Vector values = given.values();
    for (Index i = 0; i < values.size(); ++i) {
      if (std::isnan(values[i])) open_.push_back(i);
    }
  }

  Hyperparameters run() {
    try {
      scan();
      refine();
    } catch (const mf::Error& error) {
      if (error.status() != MF_STOPPED) throw;
      // Where the host stopped the run, the result's status tells.
      if (rounds_left_ >= 0) return at(best_);
      context_.warn("the fit of the hyperparameters was cut short to stay within stop.max_rounds");
    }
    warn_of_doubts();
    return at(best_);
  }

 private:
  static constexpr Index other_rounds = 10;  // Kept for the set-up and the strategy.
  static constexpr Index most_steps = 100;
  static constexpr int most_stages = 8;

  Index open_count() const { return std::ssize(open_); }
  Index inputs() const { return given_.lengths.size(); }

  // A point holds log(value / size) for each open hyperparameter.
  Hyperparameters at(VectorView point) const {
    Vector values = given_.values();
    for (Index k = 0; k < open_count(); ++k)
      values[open_[k]] = sizes_[open_[k]] * std::exp(point[k]);
    return Hyperparameters::of(given_.family, values);
  }

  // How far a coordinate is outside its range. Without one, exact data would drive the noise to 0
  // and a straight line the variance to infinity.
  double excess(VectorView point, Index k) const {
    const double least = open_[k] == inputs() + 1 ? 1e-6 : 1e-4;
    const double most = open_[k] == inputs() ? 1e3 : 1e4;
    return point[k] - std::clamp(point[k], std::log(least), std::log(most));
  }

  // The likelihood often has one maximum that takes fine detail for noise and one that does not.
  void scan() {
    for (const double length : {1.0, 1 / 3.0, 1 / 9.0, 1 / 27.0, 1 / 81.0}) {
      for (const double noise : {0.03, 0.3}) {
        Vector point(open_count());
        for (Index k = 0; k < open_count(); ++k) {
          point[k] = std::log(open_[k] < inputs() ? length : open_[k] == inputs() ? 1 : noise);
        }
        if (best_.size() == 0) best_ = point;
        if (--rounds_left_ < 0) return;
        if (noise == 0.03) evidence_.adapt(at(point));
        remember(point, -evidence_.score(at(point), false).log_likelihood);
        if (!std::isnan(given_.noise)) break;
      }
      if (!std::isnan(given_.lengths[0])) break;
    }
    if (least_ == mf::infinity) throw NotPositive();
  }

  // Inducing points suit the hyperparameters that they were chosen for, so they are chosen again
  // until those stay put. The first choice is always rough, and so is the search on it.
  void refine() {
    const mf::Manifold space = context_.make_manifold(R"("euclidean")", mf::Shape(open_count()));
    int32_t state = MF_CONVERGED;
    for (int stage = 0; stage < most_stages; ++stage) {
      const bool approximate = evidence_.adapt(at(best_));
      const bool rough = approximate && stage == 0;
      least_ = mf::infinity;
      const auto objective = [&](VectorView point) { return evaluate(point, rough ? 30 : 1); };
      state = workshop_.minimise({space, objective}, best_, {"lbfgs", 1e-4, most_steps}).state;
      if (!approximate || (!rough && evidence_.suits(at(best_)))) break;
    }
    if (state == MF_OUT_OF_STEPS) {
      context_.warn("the hyperparameters were still improving after ", most_steps, " steps");
    }
  }

  void remember(VectorView point, double value) {
    if (!(value < least_)) return;
    least_ = value;
    best_ = point;
  }

  // For each row, so that the first step has a sensible length.
  mf::Evaluation evaluate(VectorView point, double slack) {
    mf::Evaluation result{mf::infinity, Vector::Zero(open_count())};
    for (Index k = 0; k < open_count(); ++k) result.gradient[k] = excess(point, k);
    if (result.gradient.cwiseAbs().maxCoeff() > 5) return result;
    rounds_left_ -= evidence_.rounds_with_gradient();
    if (rounds_left_ < 0) throw mf::Error(MF_STOPPED, "max_rounds");
    const Score score = evidence_.score(at(point), true);
    if (!std::isfinite(score.log_likelihood)) return result;
    result.value = result.gradient.squaredNorm() / 2 - score.log_likelihood / score.rows;
    for (Index k = 0; k < open_count(); ++k)
      result.gradient[k] -= score.gradient[open_[k]] / score.rows;
    remember(point, result.value);
    rows_ = score.rows;
    // A slope that moves no hyperparameter by more than a small part of its standard error.
    result.settled = result.gradient.cwiseAbs().maxCoeff() <= slack * 3e-3 / std::sqrt(score.rows);
    return result;
  }

  void warn_of_doubts() const {
    if (rows_ < 4 * static_cast<double>(open_count())) {
      context_.warn("there are too few rows to fit ", open_count(), " hyperparameters, so the ",
                    "variances cannot be trusted; give length_scale, variance and noise_variance");
    }
    for (Index k = 0; k < open_count(); ++k) {
      if (excess(best_, k) >= 0) continue;
      if (open_[k] == inputs() + 1) {
        context_.warn("the noise variance fell to its lower limit: the targets look exact");
      } else if (open_[k] < inputs()) {
        context_.warn("the length scale of '", mf::column_name(context_, open_[k], ""),
                      "' fell to its lower limit: the fit does not carry between its values");
      }
    }
  }

  mf::Context context_;
  Workshop workshop_;
  Evidence& evidence_;
  Hyperparameters given_;
  Vector sizes_;
  Index rounds_left_;
  std::vector<Index> open_;

  Vector best_;
  double least_ = mf::infinity;  // The objective there.
  double rows_ = mf::infinity;
};

}  // namespace gp
