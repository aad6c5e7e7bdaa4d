// Each shard minimises its own loss; the answer is the Fréchet mean of their minimisers.
#include <vector>

#include "manifork/export/strategy.hpp"
#include "manifork/squared_distance.hpp"

namespace {

using mf::Index;
using mf::VectorView;

constexpr Index max_steps = 2000;

mf::Solution local_optimum(const mf::Problem& problem, Index shard) {
  const auto local_loss = [&](VectorView point) { return problem.evaluate_shard(shard, point); };
  return problem.minimise({problem.space(), local_loss}, problem.shard_start(shard),
                          {"lbfgs", problem.tolerance(), max_steps});
}

mf::Solution frechet_mean(const mf::Problem& problem, const mf::Batch& points,
                          const mf::Vector& weights) {
  const mf::Manifold& space = problem.space();
  const auto variance = [&](VectorView point) {
    mf::Vector sums = mf::Vector::Zero(mf::SquaredDistances::size(space));
    mf::SquaredDistances::add(space, point, {0, mf::as_batch(points), weights.data()},
                              mf::VectorSpan(sums.data(), sums.size()));
    return mf::SquaredDistances::total(sums, 1);
  };
  Index heaviest = 0;
  weights.maxCoeff(&heaviest);
  return problem.minimise({space, variance}, points.row(heaviest),
                          {"lbfgs", problem.tolerance(), max_steps});
}

mf::Solution naive(const mf::Context& /*context*/, const mf::Problem& problem) {
  const Index size = problem.space().size();
  const mf::Batch messages =
      problem.shards().gather(size + 1, [&](Index shard, mf::VectorSpan message) {
        const mf::Solution optimum = local_optimum(problem, shard);
        message << optimum.point, optimum.state == MF_CONVERGED ? 0 : 1;
      });

  const auto shares = problem.shards().shares();
  std::vector<Index> present;
  for (Index shard = 0; shard < shares.size(); ++shard) {
    if (shares[shard] > 0) present.push_back(shard);
  }
  mf::Solution mean =
      frechet_mean(problem, messages(present, Eigen::seqN(0, size)), shares(present));

  if (const double unsolved = messages.col(size).sum(); unsolved > 0) {
    return {mean.point, MF_STALLED, mf::text(unsolved, " shards did not reach their own optimum")};
  }
  if (mean.state != MF_CONVERGED) {
    return {mean.point, MF_STALLED, "the mean of the shards' optima did not converge"};
  }
  return {mean.point, MF_COMPLETED, "the mean of the shards' own optima", mean.flat};
}

}  // namespace

MF_PLUGIN(mf::strategy<naive>())
