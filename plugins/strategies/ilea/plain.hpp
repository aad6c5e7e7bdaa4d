// Algorithm 1 as printed: the shards take turns to minimise the surrogate, and are trusted.
#pragma once

#include <algorithm>

#include "manifork/problem.hpp"

namespace ilea {

// L_j(y) - <c, log_x y>, where c = grad L_j(x) - grad L(x): the pooled gradient at x with the
// curvature of shard j.
//
// The gradient of the second term needs the differential of log. So it is written as
// (d(y, exp_x(e c))^2 - d(y, exp_x(-e c))^2) / 4e, which has the same gradient and Hessian at x and
// an exact gradient on every manifold.
class Surrogate {
 public:
  Surrogate(const mf::Problem& problem, mf::Index shard, mf::VectorView x,
            const mf::Evaluation& own, const mf::Evaluation& pooled)
      : problem_(problem), shard_(shard), anchors_(2, x.size()) {
    const mf::Manifold& space = problem.space();
    const mf::Vector c = own.gradient - pooled.gradient;
    const double length = space.norm(x, c);
    const double reach = std::min(mf::length_scale(pooled), space.injectivity_radius());
    const double offset = std::max(0.01 * reach, 1e6 * mf::resolution(space, x));
    e_ = length > 0 && offset > 0 ? offset / length : 1;
    anchors_.row(0) = space.exp(x, e_ * c);
    anchors_.row(1) = space.exp(x, -e_ * c);
  }

  mf::Evaluation operator()(mf::VectorView y) const {
    const mf::Manifold& space = problem_.space();
    const mf::Batch logs = space.logs(y, mf::as_batch(anchors_));
    const mf::Vector difference = logs.row(0) - logs.row(1);
    mf::Evaluation at = problem_.evaluate_shard(shard_, y);
    at.value += space.inner(y, difference, (logs.row(0) + logs.row(1)).transpose()) / (4 * e_);
    at.gradient -= difference / (2 * e_);
    return at;
  }

 private:
  const mf::Problem& problem_;
  mf::Index shard_;
  mf::Batch anchors_;
  double e_;
};

inline mf::Solution plain(const mf::Problem& problem, mf::Index local_steps) {
  constexpr mf::Index patience = 10;
  const mf::Manifold& space = problem.space();
  const mf::Shards& shards = problem.shards();

  mf::Vector point = problem.pooled_start();
  mf::Index shard = -1;
  double least_loss = mf::infinity;
  double least_slope = mf::infinity;
  double previous_slope = mf::infinity;
  for (mf::Index rounds_without_gain = 0; rounds_without_gain < patience; ++rounds_without_gain) {
    do {
      shard = (shard + 1) % shards.count();
    } while (shards.shares()[shard] == 0);

    mf::Evaluation own;
    const mf::Evaluation pooled = problem.evaluate_pooled(point, shard, own);
    if (!pooled.finite()) break;
    const mf::Vector next =
        shards.broadcast(shard, space.size(), [&](mf::Index, mf::VectorSpan minimiser) {
          const mf::Objective surrogate{space, Surrogate(problem, shard, point, own, pooled)};
          minimiser =
              problem.minimise(surrogate, point, {"lbfgs", problem.tolerance() / 100, local_steps})
                  .point;
        });

    // Steps that shrink by a factor r < 1 add up to the first over 1 - r.
    const double slope = space.norm(point, pooled.gradient);
    const double step = space.distance(point, next);
    const double steps_left = step / std::max(1 - slope / previous_slope, 1e-3);
    if (mf::close_enough(space, point, pooled, steps_left, problem.tolerance())) {
      return {point, MF_CONVERGED};
    }
    if (pooled.value < least_loss || slope < least_slope) rounds_without_gain = -1;
    least_loss = std::min(least_loss, pooled.value);
    least_slope = std::min(least_slope, slope);
    previous_slope = slope;
    point = next;
  }
  return {point, MF_DIVERGED,
          "plain ILEA does not contract here: the shards are too small or too unlike one another "
          "for one shard's curvature to stand for all; the default update converges on any split"};
}

}  // namespace ilea
