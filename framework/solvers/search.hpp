// What the solvers share: iterates, the stopping rule and the line search.
#pragma once

#include <optional>

#include "manifork/solver.hpp"
#include "support/error.hpp"

namespace manifork {

struct Iterate {
  mf::Vector point;
  mf::Evaluation at;
};

struct Step {
  Iterate to;
  mf::Vector displacement;     // s, at the new point.
  mf::Vector gradient_change;  // y, at the new point.
};

// One minimisation in progress. A solver moves `current` until it returns a state.
class Search {
 public:
  Search(const mf::Objective& objective, const mf::SolverSettings& settings, mf::Vector start);

  const mf::Objective& objective() const { return objective_; }
  const mf::Manifold& space() const { return objective_.space; }
  const Iterate& current() const { return current_; }
  const mf::Vector& gradient() const { return current_.at.gradient; }

  double inner(mf::VectorView u, mf::VectorView v) const {
    return space().inner(current_.point, u, v);
  }
  double norm(mf::VectorView v) const { return space().norm(current_.point, v); }

  double resolution() const { return resolution_; }

  // Outside the domain the value is infinite, and there is no gradient.
  Iterate evaluate_at(mf::VectorView step) const;
  mf::Vector hessian_product(mf::VectorView tangent) const;

  // What to multiply the gradient by for a step: the inverse of the last curvature known.
  double step_scale() const;

  // No step should be longer: beyond it the retraction may wrap around.
  double longest_step() const { return space().injectivity_radius() / 2; }

  // A change in the value that rounding may account for.
  double value_noise() const;

  // `step_length` is the solver's estimate of the distance to the minimum.
  bool converged(double step_length) const;

  // The same from the gradient and the least curvature met so far, for solvers with no model.
  bool converged() const;

  bool out_of_steps() const { return steps_ >= settings_.max_steps; }

  // Looks along a descent direction, from a unit step, for a point where the value has fallen
  // enough (Armijo) and the slope's size has dropped to `flatness` times what it was (Wolfe).
  std::optional<Step> line_search(const mf::Vector& direction, double flatness) const;

  Step step_to(Iterate next, mf::VectorView step) const;

  // Returns true if the objective's shortcut then led on to a better point.
  bool take(const Step& step);

 private:
  void move_to(Iterate next);
  bool still_steep() const;
  bool try_shortcut();

  const mf::Objective& objective_;
  const mf::SolverSettings& settings_;
  Iterate current_;
  double resolution_ = 0;
  Index steps_ = 0;
  double last_curvature_ = mf::unknown;
  double least_curvature_ = mf::infinity;
};

}  // namespace manifork
