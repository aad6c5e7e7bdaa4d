// Each shard minimises its own loss; the answer is the mean or the median of their minimisers.
#include <vector>

#include "manifork/absolute_distance.hpp"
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

mf::Solution centre_of(const mf::Problem& problem, const mf::Batch& points,
                       const mf::Vector& weights, bool median) {
  const mf::Manifold& space = problem.space();
  const mf::Block block{0, mf::as_batch(points), weights.data()};
  const auto spread = [&](VectorView point) {
    mf::Vector sums = mf::Vector::Zero(median ? mf::AbsoluteDistances::size(space)
                                              : mf::SquaredDistances::size(space));
    if (median) {
      const mf::AbsoluteDistances distances(space, point);
      distances.add(block, {sums.data(), sums.size()});
      return distances.total(sums, 1, problem.tolerance());
    }
    mf::SquaredDistances::add(space, point, block, {sums.data(), sums.size()});
    return mf::SquaredDistances::total(sums, 1);
  };
  // From the best of some of the points, since any one of them may be far from the rest.
  Index best = 0;
  double least = mf::infinity;
  for (Index i = 0; i < points.rows(); i += points.rows() / 16 + 1) {
    const double value = spread(points.row(i)).value;
    if (value < least) std::tie(least, best) = std::pair(value, i);
  }
  return problem.minimise({space, spread}, points.row(best),
                          {"lbfgs", problem.tolerance(), max_steps});
}

mf::Solution naive(const mf::Context& context, const mf::Problem& problem) {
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
  const std::string combine = context.text("combine");
  const mf::Solution centre = centre_of(problem, messages(present, Eigen::seqN(0, size)),
                                        shares(present), combine == "median");

  // A median can do without a few shards, and those with wrong data are the likeliest to fail.
  if (const double unsolved = messages.col(size).sum(); unsolved > 0) {
    const std::string message =
        mf::text(unsolved, " of the shards did not reach their own optimum");
    if (combine != "median" || messages.col(size).dot(shares) >= 0.5)
      return {centre.point, MF_STALLED, message};
    context.warn(message);
  }
  const std::string what = "the " + combine + " of the shards' own optima";
  if (centre.state != MF_CONVERGED) return {centre.point, MF_STALLED, what + " did not converge"};
  return {centre.point, MF_COMPLETED, what, centre.flat};
}

}  // namespace

MF_PLUGIN(mf::strategy<naive>())
