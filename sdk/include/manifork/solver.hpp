// Functions for the host's solvers to minimise. The rules are in abi/solver.h.
#pragma once

#include <functional>
#include <string>

#include "manifork/abi/solver.h"
#include "manifork/evaluation.hpp"

namespace mf {

struct Objective {
  Manifold space;
  std::function<Evaluation(VectorView point)> evaluate;
  // Optional. May change the tangent; returns MF_DECLINED, MF_PRECONDITIONED or MF_WHOLE_STEP.
  std::function<int32_t(VectorView point, VectorSpan tangent)> precondition = {};
};

struct SolverSettings {
  std::string solver = "lbfgs";
  double tolerance = 1e-9;
  Index max_steps = std::numeric_limits<Index>::max();
};

struct Solution {
  Vector point;
  int32_t state = MF_STALLED;
  std::string message = {};
  bool flat = false;

  // Runs solve(point, mf_outcome*) across the interface.
  template <class Solve>
  static Solution receive(Vector point, Solve solve) {
    mf_outcome outcome{};
    solve(point.data(), &outcome);
    outcome.message[sizeof outcome.message - 1] = '\0';
    return {std::move(point), outcome.state, outcome.message, outcome.flat != 0};
  }

  void send(Index size, double* raw_point, mf_outcome* outcome) const {
    if (point.size() != size) {
      throw failure("expected a point of ", size, " numbers, found ", point.size());
    }
    VectorSpan(raw_point, size) = point;
    outcome->state = state;
    outcome->flat = flat ? 1 : 0;
    std::snprintf(outcome->message, sizeof outcome->message, "%s", message.c_str());
  }
};

namespace detail {

inline mf_status evaluate(void* user, const double* point, mf_evaluation* raw, mf_error* error) {
  const auto& objective = *static_cast<Objective*>(user);
  const Index size = objective.space.size();
  return guard(error, [&] { objective.evaluate(view(point, size)).send(size, raw); });
}

inline mf_status precondition(void* user, const double* point, double* tangent, int32_t* applied,
                              mf_error* error) {
  const auto& objective = *static_cast<Objective*>(user);
  const Index size = objective.space.size();
  return guard(error, [&] {
    *applied = objective.precondition(view(point, size), VectorSpan(tangent, size));
  });
}

inline Solution minimise(mf_minimise_fn solver, Objective objective, Vector start,
                         const SolverSettings& settings) {
  const mf_objective raw{sizeof(mf_objective), &objective, objective.space.handle(), &evaluate,
                         objective.precondition ? &precondition : nullptr};
  const mf_solver_settings raw_settings{sizeof(mf_solver_settings), settings.solver.c_str(),
                                        settings.tolerance, settings.max_steps};
  return Solution::receive(std::move(start), [&](double* point, mf_outcome* outcome) {
    call(solver, &raw, &raw_settings, point, outcome);
  });
}

}  // namespace detail
}  // namespace mf
