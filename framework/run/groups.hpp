// An estimate for each group. A group is one shard, so it is fitted where it lies.
#pragma once

#include <optional>

#include "job/job.hpp"
#include "run/problem.hpp"

namespace manifork {

struct GroupFits {
  Json groups;       // The result's "groups".
  mf::Batch points;  // A row for each group; NaN for one of no weight.
  mf::Batch estimates;
  std::string status;
  std::string message;
  double loss = 0;
  double gradient_norm = 0;  // The largest.
};

// Collective, one round.
GroupFits fit_groups(const Job& job, const ShardedLoss& loss, const mf::Problem& problem,
                     const std::optional<mf::Vector>& start, Rounds& rounds, Team& team,
                     Report& report, Progress& progress);

}  // namespace manifork
