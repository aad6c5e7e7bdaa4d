// The host's side of mf_problem: it runs a strategy, and sees every pooled evaluation.
#pragma once

#include <optional>

#include "run/fit.hpp"
#include "run/rounds.hpp"
#include "run/sharded_loss.hpp"

namespace manifork {

class HostedProblem {
 public:
  HostedProblem(const ShardedLoss& loss, const PluginContext& strategy, Rounds& rounds,
                const Job& job, Report& report, Progress& progress);
  HostedProblem(const HostedProblem&) = delete;
  HostedProblem& operator=(const HostedProblem&) = delete;
  ~HostedProblem() = default;

  // As a strategy sees it.
  mf::Problem view() const { return mf::Problem(&table_); }

  // Collective. Runs the strategy from the given start, or else from the loss's.
  Fit solve(const std::optional<mf::Vector>& start);

 private:
  struct Visit {
    mf::Vector point;
    mf::Evaluation at;
    double gradient_norm;
  };

  mf_problem make_table();
  mf::Vector pooled_start();
  mf::Vector shard_start(Index shard) const;
  mf::Evaluation evaluate_pooled(mf::VectorView point, Index watched_shard, mf_evaluation* watched);
  mf::Evaluation pool(mf::VectorView point, bool counted, Index watched_shard,
                      mf_evaluation* watched);
  mf::Evaluation score(const mf::Vector& point);

  const ShardedLoss& loss_;
  const PluginContext& strategy_;
  Rounds& rounds_;
  const Job& job_;
  Report& report_;
  Progress& progress_;
  mf_problem table_;
  std::optional<mf::Vector> given_start_;
  std::optional<mf::Vector> first_point_;
  std::shared_ptr<const Visit> last_;
  std::shared_ptr<const Visit> best_;
};

}  // namespace manifork
