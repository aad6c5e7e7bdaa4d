// A small job on made-up rows, held open so that a check can look inside.
#pragma once

#include <memory>
#include <optional>

#include "conformance/sampler.hpp"
#include "run/fitting.hpp"

namespace manifork::conformance {

struct Sample {
  Json job;  // Without "data".
  mf::Shape shape;
  mf::Batch rows;
  mf::Vector weights = {};  // Empty for none.
  mf::Vector shards = {};   // A label for each row; empty to leave the cut to the job.
};

// For a loss, rows from its generator or else such as its manifest describes. For a strategy, the
// probes with rows in three clusters of `cluster_rows` each, one after another.
Sample sample_for(const Subject& subject);
inline constexpr Index cluster_rows = 40;

class Rehearsal {
 public:
  // Loads the rows and sets the loss up.
  Rehearsal(const Subject& subject, const Sample& sample);

  Result run();
  void interrupt() { session_.interrupted = true; }

  // Why the strategy was refused a round; empty if it was not.
  const std::string& refusal() const { return fitting_->rounds().refusal(); }

  const ShardedLoss& loss() const { return *loaded_->loss; }
  const PluginContext& strategy() const { return *loaded_->strategy; }

  // As a strategy sees it, with no limit on rounds.
  mf::Problem problem() const { return problem_->view(); }

 private:
  const Subject& subject_;
  std::unique_ptr<Communicator> communicator_ = in_process_communicator();
  Team team_{*communicator_};
  Session session_;
  std::optional<Job> job_;
  std::optional<Loaded> loaded_;
  std::optional<Fitting> fitting_;
  std::optional<Rounds> rounds_;
  std::optional<HostedProblem> problem_;
};

}  // namespace manifork::conformance
