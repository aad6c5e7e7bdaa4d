// Every process runs the same solver on the same pooled values, and so takes the same steps.
#include "manifork/export/strategy.hpp"

namespace {

mf::Solution allreduce(const mf::Context& context, const mf::Problem& problem) {
  const auto pooled_loss = [&](mf::VectorView point) { return problem.evaluate_pooled(point); };
  return problem.minimise({problem.space(), pooled_loss}, problem.pooled_start(),
                          {context.text("solver"), problem.tolerance()});
}

}  // namespace

MF_PLUGIN(mf::strategy<allreduce>())
