// Confidence regions for a minimiser.
#pragma once

#include "manifork/problem.hpp"
#include "support/error.hpp"
#include "support/json.hpp"

namespace manifork {

// The result's "uncertainty" at the pooled minimiser. Collective, one round.
Json pooled_uncertainty(const mf::Problem& problem, mf::VectorView point, double level);

// The same for one local shard's own minimiser; where its rows give no region, a null radius and
// the reason. Any thread.
Json shard_uncertainty(const mf::Problem& problem, Index shard, mf::VectorView point, double level);

}  // namespace manifork
