// Further starts, for data so spread over the manifold that the loss may have several minima.
#pragma once

#include <functional>
#include <vector>

#include "run/fit.hpp"
#include "run/rounds.hpp"
#include "run/sharded_loss.hpp"

namespace manifork {

// Whether the loss may have several minima: its rows are points of a manifold on which geodesics
// stop being shortest.
bool may_have_rivals(const ShardedLoss& loss, const Job& job);

// The best minimum of one local shard's own loss. Any thread.
Fit fit_shard(const ShardedLoss& loss, Index shard, const std::optional<mf::Vector>& start,
              const Job& job);

// Starts that may lead to another minimum, found on a sample of one local shard. Any thread.
std::vector<mf::Vector> probe_shard(const ShardedLoss& loss, Index shard, const Fit& fit);

// Collective: the same from a few shards. It takes a round only if one of them has any.
std::vector<mf::Vector> probe_shards(const ShardedLoss& loss, const Fit& fit, Rounds& rounds,
                                     Team& team);

// Solves from each start, and replaces the fit by the best. Returns a warning if there is more than
// one minimum, or else nothing.
std::string keep_best(Fit& fit, const std::vector<mf::Vector>& starts, const mf::Manifold& space,
                      const std::function<Fit(const mf::Vector& start)>& solve);

}  // namespace manifork
