// What a strategy works with. The rules are in abi/strategy.h.
#pragma once

#include <functional>
#include <string>

#include "manifork/abi/strategy.h"
#include "manifork/evaluation.hpp"
#include "manifork/shards.hpp"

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

class Problem {
 public:
  explicit Problem(const mf_problem* problem)
      : problem_(problem), shards_(problem->shards), space_(problem->space) {}

  const Shards& shards() const { return shards_; }
  const Manifold& space() const { return space_; }
  double tolerance() const { return problem_->tolerance; }

  // One of the loss's tables; its `table` is nullptr if the loss lacks it.
  mf_interface find(const char* table) const { return problem_->find(problem_->self, table); }
  const void* prepared(Index shard) const { return problem_->shard(problem_->self, shard); }

  Vector pooled_start() const {
    Vector point(space_.size());
    call(problem_->pooled_start, problem_->self, point.data());
    return point;
  }

  Evaluation evaluate_pooled(VectorView point) const { return pooled(point, 0, nullptr); }

  // Also fills `own` with one shard's evaluation, in the process that holds the shard.
  Evaluation evaluate_pooled(VectorView point, Index shard, Evaluation& own) const {
    Evaluation result;
    own = Evaluation::receive(space_.size(),
                              [&](mf_evaluation* raw) { result = pooled(point, shard, raw); });
    return result;
  }

  Vector shard_start(Index shard) const {
    Vector point(space_.size());
    call(problem_->shard_start, problem_->self, shard, point.data());
    return point;
  }

  Evaluation evaluate_shard(Index shard, VectorView point) const {
    return Evaluation::receive(space_.size(), [&](mf_evaluation* raw) {
      call(problem_->evaluate_shard, problem_->self, shard, point.data(), raw);
    });
  }

  Solution minimise(Objective objective, Vector start, const SolverSettings& settings) const {
    const mf_objective raw{sizeof(mf_objective), &objective, objective.space.handle(), &evaluate,
                           objective.precondition ? &precondition : nullptr};
    const mf_solver_settings raw_settings{sizeof(mf_solver_settings), settings.solver.c_str(),
                                          settings.tolerance, settings.max_steps};
    return Solution::receive(std::move(start), [&](double* point, mf_outcome* outcome) {
      call(problem_->minimise, problem_->self, &raw, &raw_settings, point, outcome);
    });
  }

 private:
  Evaluation pooled(VectorView point, Index watched_shard, mf_evaluation* watched) const {
    return Evaluation::receive(space_.size(), [&](mf_evaluation* raw) {
      call(problem_->evaluate_pooled, problem_->self, point.data(), raw, watched_shard, watched);
    });
  }

  static mf_status evaluate(void* user, const double* point, mf_evaluation* raw, mf_error* error) {
    const auto& objective = *static_cast<Objective*>(user);
    const Index size = objective.space.size();
    return guard(error, [&] { objective.evaluate(view(point, size)).send(size, raw); });
  }

  static mf_status precondition(void* user, const double* point, double* tangent, int32_t* applied,
                                mf_error* error) {
    const auto& objective = *static_cast<Objective*>(user);
    const Index size = objective.space.size();
    return guard(error, [&] {
      *applied = objective.precondition(view(point, size), VectorSpan(tangent, size));
    });
  }

  const mf_problem* problem_;
  Shards shards_;
  Manifold space_;
};

}  // namespace mf
