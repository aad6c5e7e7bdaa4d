#include "solvers/search.hpp"

#include <algorithm>
#include <cmath>

#include "manifork/newton.hpp"

namespace manifork {
namespace {

struct Trial {
  double t;
  double value;
  double slope;
};

// Where the minimum lies between a descending trial and one that went too far.
double interpolate(const Trial& low, const Trial& high, double noise) {
  const double width = high.t - low.t;
  double fraction = 0.25;
  if (std::abs(high.value - low.value) <= 100 * noise && high.slope > low.slope) {
    fraction = low.slope / (low.slope - high.slope);  // The values say nothing; the slopes do.
  } else if (std::isfinite(high.value)) {
    // The cubic through both values and both slopes.
    const double d1 = low.slope + high.slope - 3 * (high.value - low.value) / width;
    const double d2 = std::sqrt(d1 * d1 - low.slope * high.slope);
    fraction = 1 - (high.slope + d2 - d1) / (high.slope - low.slope + 2 * d2);
  }
  return low.t + width * (fraction > 0 ? std::clamp(fraction, 1e-3, 0.9) : 0.25);
}

// Where the slope's straight line reaches zero, within reason.
double extrapolate(const Trial& before, const Trial& last) {
  const double rise = last.slope - before.slope;
  const double root = rise > 0 ? last.t - last.slope * (last.t - before.t) / rise : 8 * last.t;
  return std::clamp(root, 1.1 * last.t, 1000 * last.t);
}

}  // namespace

Search::Search(const mf::Objective& objective, const mf::SolverSettings& settings, mf::Vector start)
    : objective_(objective), settings_(settings) {
  mf::Evaluation at = objective.evaluate(start);
  if (!at.finite()) throw run_error("the loss or its gradient is not finite at the start");
  move_to({std::move(start), std::move(at)});
  try_shortcut();
}

void Search::move_to(Iterate next) {
  current_ = std::move(next);
  resolution_ = mf::resolution(space(), current_.point);
}

Iterate Search::evaluate_at(mf::VectorView step) const {
  Iterate next{{}, {mf::infinity, {}}};
  mf::within_domain([&] {
    next.point = space().retract(current_.point, step);
    if (!next.point.allFinite()) return;
    if (mf::Evaluation at = objective_.evaluate(next.point); at.finite()) next.at = std::move(at);
  });
  return next;
}

mf::Vector Search::hessian_product(mf::VectorView tangent) const {
  return mf::hessian_product(space(), current_.point, current_.at, tangent, objective_.evaluate);
}

double Search::step_scale() const {
  if (last_curvature_ > 0) return 1 / last_curvature_;
  if (current_.at.mean_curvature > 0) return 1 / current_.at.mean_curvature;
  return 1 / std::max(norm(gradient()), 1.0);
}

double Search::value_noise() const {
  const mf::Evaluation& at = current_.at;
  const double typical_slope = at.mean_curvature > 0 ? at.mean_curvature * mf::length_scale(at) : 0;
  return at.value_noise + 1e-12 * std::abs(at.value) + 8 * typical_slope * resolution_;
}

// With badly scaled coordinates every step is short, since its scale is that of the steepest
// direction, while a gentle one may still have far to go. The gradient is then large beside the
// value.
bool Search::still_steep() const {
  const mf::Evaluation& at = current_.at;
  if (at.settled != 0 || at.least_curvature > 0) return false;
  const double slope = norm(gradient());
  const double reach = std::min(mf::length_scale(at), space().injectivity_radius());
  if (slope * reach <= std::max(1e-4, 100 * settings_.tolerance) * std::abs(at.value)) return false;
  // Unless the value itself would be gone within the tolerance, as in an exact fit.
  const double near = std::max(settings_.tolerance, 1e6 * resolution_);
  return std::abs(at.value) > slope * near;
}

bool Search::converged(double step_length) const {
  const bool scale_known = last_curvature_ > 0 || current_.at.mean_curvature > 0;
  return mf::close_enough(space(), current_.point, current_.at,
                          scale_known ? step_length : mf::infinity, settings_.tolerance,
                          resolution_) &&
         !still_steep();
}

bool Search::converged() const {
  return converged(norm(gradient()) * std::max(step_scale(), 1 / least_curvature_));
}

std::optional<Step> Search::line_search(const mf::Vector& direction, double flatness) const {
  constexpr double sufficient = 1e-4;
  constexpr int max_trials = 25;
  const Trial origin{0, current_.at.value, inner(gradient(), direction)};
  if (!(origin.slope < 0)) return std::nullopt;
  const double length = norm(direction);
  const double longest = longest_step() / length;
  const double shortest = resolution_ / length / 4;
  const double noise = value_noise();

  Trial low = origin;
  std::optional<Trial> high;
  std::optional<Step> best;
  double t = std::min(1.0, longest);
  for (int trials = 0; trials < max_trials && t > shortest; ++trials) {
    Iterate next = evaluate_at(t * direction);
    Trial trial{t, next.at.value, mf::unknown};
    std::optional<Step> step;
    if (std::isfinite(trial.value)) {
      step = step_to(std::move(next), t * direction);
      trial.slope = space().inner(step->to.point, step->to.at.gradient, step->displacement) / t;
    }
    // Near the minimum the value no longer resolves progress, and the slope decides alone: on a
    // parabola the value has fallen exactly if the slope has not grown in size (Hager and Zhang).
    const bool fell = std::abs(trial.value - origin.value) <= noise
                          ? trial.slope < -(1 - 2 * sufficient) * origin.slope
                          : trial.value <= origin.value + sufficient * t * origin.slope;
    const bool improved = fell && trial.value <= low.value + noise;
    if (improved) best = std::move(step);
    if (improved && std::abs(trial.slope) <= -flatness * origin.slope) break;
    if (improved && trial.slope < 0) {
      if (t >= longest) break;
      const Trial before = std::exchange(low, trial);
      t = high ? interpolate(low, *high, noise) : std::min(extrapolate(before, low), longest);
    } else {
      high = trial;
      t = interpolate(low, trial, noise);
    }
    if (best && trials >= 5) break;
  }
  return best;
}

Step Search::step_to(Iterate next, mf::VectorView step) const {
  mf::Batch carried(2, space().size());
  carried << step.transpose(), gradient().transpose();
  space().transport_all(current_.point, next.point, {carried.data(), 2, carried.cols()});
  mf::Vector gradient_change = next.at.gradient - carried.row(1).transpose();
  return {std::move(next), carried.row(0), std::move(gradient_change)};
}

// A shortcut may land only near its goal, and offer another from there.
bool Search::try_shortcut() {
  int taken = 0;
  for (; taken < 8 && current_.at.shortcut.size() > 0 && current_.at.settled <= 0; ++taken) {
    Iterate next = evaluate_at(current_.at.shortcut);
    if (!(next.at.value < current_.at.value + (next.at.settled > 0 ? value_noise() : 0))) break;
    move_to(std::move(next));
    last_curvature_ = mf::unknown;
  }
  return taken > 0;
}

bool Search::take(const Step& step) {
  move_to(step.to);
  ++steps_;
  const double sy = inner(step.displacement, step.gradient_change);
  if (sy > 0) {
    last_curvature_ = inner(step.gradient_change, step.gradient_change) / sy;
    least_curvature_ = std::min(least_curvature_, sy / inner(step.displacement, step.displacement));
  }
  return try_shortcut();
}

}  // namespace manifork
