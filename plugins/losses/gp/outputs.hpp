// Predictions in the user's units, and their scores on held-out rows.
#pragma once

#include <boost/math/special_functions/erf.hpp>
#include <numbers>

#include "manifork/region.hpp"
#include "sample.hpp"

namespace gp {

struct Forecast {
  // The interval is for a new observation.
  static std::vector<std::string> column_names() {
    return {"mean", "latent_variance", "noisy_variance", "lower", "upper"};
  }

  // `weights` may be nullptr. A row of no weight is given the noise of weight 1.
  Forecast(const mf::Context& context, const Units& units, const Prediction& prediction,
           double noise, const double* weights)
      : level(mf::job_level(context)),
        mean(prediction.mean.array() * units.target_scale() + units.target_centre()),
        latent(prediction.variance * std::pow(units.target_scale(), 2)),
        noisy(latent),
        deviations_(std::numbers::sqrt2 * boost::math::erf_inv(level)) {
    for (Index i = 0; i < noisy.size(); ++i) {
      const double weight = weights != nullptr && weights[i] > 0 ? weights[i] : 1;
      noisy[i] += noise * std::pow(units.target_scale(), 2) / weight;
    }
    if (!mean.allFinite() || !noisy.allFinite()) {
      throw mf::bad_input("the predictions overflow; rescale the columns or the hyperparameters");
    }
  }

  double half_width(Index i) const { return deviations_ * std::sqrt(noisy[i]); }

  Batch table() const {
    Batch rows(mean.size(), 5);
    for (Index i = 0; i < mean.size(); ++i) {
      rows.row(i) << mean[i], latent[i], noisy[i], mean[i] - half_width(i), mean[i] + half_width(i);
    }
    return rows;
  }

  double level;
  Vector mean;
  Vector latent;
  Vector noisy;

 private:
  double deviations_;
};

// Each row with weight counts once. `baseline` is the mean of the training targets.
inline void report_scores(const mf::Context& context, const Forecast& forecast,
                          const mf::Rows& test, double baseline) {
  const Batch rows = test.copy(0, test.count());
  double count = 0;
  double squares = 0;
  double baseline_squares = 0;
  double log_density = 0;
  double covered = 0;
  for (Index i = 0; i < rows.rows(); ++i) {
    if (test.weights() != nullptr && test.weights()[i] == 0) continue;
    const double target = rows(i, rows.cols() - 1);
    const double error = target - forecast.mean[i];
    const double variance = forecast.noisy[i];
    count += 1;
    squares += error * error;
    baseline_squares += (target - baseline) * (target - baseline);
    log_density -= (std::log(2 * std::numbers::pi * variance) + error * error / variance) / 2;
    covered += std::abs(error) <= forecast.half_width(i) ? 1 : 0;
  }
  if (!std::isfinite(squares + baseline_squares + log_density)) {
    throw mf::bad_input(
        "test: its targets are so far from the predictions that the scores overflow");
  }
  context.report("test_rmse", std::sqrt(squares / count));
  context.report("baseline_rmse", std::sqrt(baseline_squares / count));
  context.report("log_predictive_density", log_density / count);
  context.report("coverage", covered / count);
}

}  // namespace gp
