// Takes loaded data through the loss's phases and the strategy.
#pragma once

#include <optional>

#include "run/loaded.hpp"
#include "run/problem.hpp"
#include "run/result.hpp"

namespace manifork {

// Collective throughout.
class Fitting {
 public:
  // Prepares the shards and sets the loss up.
  Fitting(const Job& job, Loaded& loaded, Session& session);
  Fitting(const Fitting&) = delete;
  Fitting& operator=(const Fitting&) = delete;
  ~Fitting() = default;

  // The result from "status" to "gradient_norm", and its model.
  Result run();

  const Rounds& rounds() const { return rounds_; }

 private:
  void fit_pooled();
  void fit_by_group();
  void tune();
  Fit solve_for_tuning();

  const Job& job_;
  Loaded& loaded_;
  ShardedLoss& loss_;
  Session& session_;
  Rounds rounds_;
  Result result_;
  mf_workshop workshop_;
  std::optional<HostedProblem> problem_;
  std::optional<mf::Vector> start_;
  std::optional<Fit> cut_short_;  // A fit that the budget stopped during tuning.
};

}  // namespace manifork
