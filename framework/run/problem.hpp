// The host's side of mf_problem: it runs a strategy, and sees every pooled evaluation.
#pragma once

#include <optional>
#include <string>

#include "manifork/problem.hpp"
#include "run/rounds.hpp"
#include "run/sharded_loss.hpp"

namespace manifork {

struct Fit {
  std::string status;
  std::string message;
  mf::Vector point;
  double loss = mf::unknown;
  double gradient_norm = mf::unknown;
  bool flat = false;
};

class HostedProblem {
 public:
  HostedProblem(const ShardedLoss& loss, Rounds& rounds, double tolerance,
                std::optional<mf::Vector> start, Progress& progress);

  // Collective.
  Fit solve(const PluginContext& strategy);

 private:
  struct Visit {
    mf::Vector point;
    double loss;
    double gradient_norm;
  };

  mf_problem table();
  mf::Vector pooled_start();
  mf::Vector shard_start(Index shard) const;
  mf::Evaluation evaluate_pooled(mf::VectorView point, Index watched_shard, mf_evaluation* watched);
  Rounds::Write evaluation_message(mf::VectorView point, Index watched_shard,
                                   mf_evaluation* watched) const;
  Visit score(const mf::Vector& point);

  const ShardedLoss& loss_;
  Rounds& rounds_;
  double tolerance_;
  std::optional<mf::Vector> given_start_;
  Progress& progress_;
  std::optional<mf::Vector> first_point_;
  std::optional<Visit> last_;
  std::optional<Visit> best_;
};

}  // namespace manifork
