// Each shard sends its sufficient statistics; their total gives the pooled answer.
#include "manifork/export/strategy.hpp"
#include "manifork/statistics.hpp"

namespace {

mf::Solution sum(const mf::Context& /*context*/, const mf::Problem& problem) {
  const mf::Statistics statistics(problem);
  const mf::Vector totals = problem.shards().sum(
      statistics.size(),
      [&](mf::Index shard, mf::VectorSpan message) { statistics.add(shard, message); });
  return {statistics.conclude(totals), MF_COMPLETED,
          "the pooled answer, from the sum of the shards' statistics"};
}

}  // namespace

MF_PLUGIN(mf::strategy<sum>())
