// What a strategy works with. The rules are in abi/strategy.h.
#pragma once

#include "manifork/abi/strategy.h"
#include "manifork/shards.hpp"
#include "manifork/solver.hpp"

namespace mf {

class Problem {
 public:
  explicit Problem(const mf_problem* problem)
      : problem_(problem), shards_(problem->shards), space_(problem->space) {}

  const mf_problem* handle() const { return problem_; }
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
    return detail::minimise(problem_->minimise, std::move(objective), std::move(start), settings);
  }

 private:
  Evaluation pooled(VectorView point, Index watched_shard, mf_evaluation* watched) const {
    return Evaluation::receive(space_.size(), [&](mf_evaluation* raw) {
      call(problem_->evaluate_pooled, problem_->self, point.data(), raw, watched_shard, watched);
    });
  }

  const mf_problem* problem_;
  Shards shards_;
  Manifold space_;
};

}  // namespace mf
