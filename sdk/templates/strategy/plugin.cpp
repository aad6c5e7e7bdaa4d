// Gradient descent on the pooled loss. Every process runs this code, and takes the same steps.
// manifork/problem.hpp lists what a strategy may ask of the host.
#include <cmath>

#include "manifork/export/strategy.hpp"

namespace {

// When the job's budget is spent a round throws, and the host keeps the best point so far.
mf::Solution descend(const mf::Context& context, const mf::Problem& problem) {
  const mf::Manifold& space = problem.space();
  mf::Vector point = problem.pooled_start();
  mf::Evaluation here = problem.evaluate_pooled(point);
  if (!here.finite()) throw mf::failure("the loss is not finite at the start");

  for (double rate = context.number("rate"); rate > 1e-20;) {
    if (space.norm(point, here.gradient) <= problem.tolerance()) return {point, MF_CONVERGED};
    mf::Vector next;
    mf::Evaluation there;
    const bool moved =
        mf::within_domain([&] { next = space.retract(point, -rate * here.gradient); });
    if (moved) there = problem.evaluate_pooled(next);
    // Near the optimum, rounding alone can raise the loss.
    if (moved && there.value <= here.value + 1e-14 * std::abs(here.value)) {
      point = next;
      here = there;
    } else {
      rate /= 2;
    }
  }
  return {point, MF_STALLED};
}

}  // namespace

MF_PLUGIN(mf::strategy<descend>())
