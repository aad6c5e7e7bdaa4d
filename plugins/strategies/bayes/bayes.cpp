// Each shard forms a tempered Gaussian posterior, and a combiner makes one of them.
#include "choice.hpp"
#include "manifork/combine.hpp"
#include "manifork/export/strategy.hpp"
#include "manifork/region.hpp"
#include "tangent_combination.hpp"

namespace bayes {
namespace {

using mf::Gaussian;
using mf::Index;

mf::Solution from_posteriors(const mf::Context& context, const mf::Problem& problem,
                             const mf_interface& found) {
  const auto& loss = *static_cast<const mf_posterior_table*>(found.table);
  void* self = const_cast<void*>(found.self);
  const mf::Shards& shards = problem.shards();

  const int32_t given = loss.given_tempering(self);
  const mf::Method method = chosen_method(
      context,
      given == MF_ANY_TEMPERING ? std::nullopt : std::optional(static_cast<Tempering>(given)));
  const mf_method raw_method{static_cast<int32_t>(method.tempering),
                             static_cast<int32_t>(method.combiner)};
  mf_posterior_form form{};
  mf::call(loss.begin, self, &raw_method, &form);
  if (method.tempering == Tempering::undersmooth && form.has_regularity == 0) {
    throw mf::bad_input("strategy.tempering: 'undersmooth' needs a prior with a regularity, and ",
                        "this loss has none");
  }
  announce(context, method, form.has_prior != 0, (shards.shares().array() > 0).count());

  const mf::Packing packing{form.size, form.full != 0};
  mf::Combined combined;
  combined.weights = shards.shares();
  mf::call(loss.reweigh, self, shards.count(), combined.weights.data());
  const mf::Locals locals(packing, shards, combined.weights, [&](Index shard) {
    const mf::Powers powers = method.powers(combined.weights[shard]);
    return Gaussian::receive(packing, [&](mf_gaussian* raw) {
      mf::call(loss.local, self, problem.prepared(shard), powers.likelihood, powers.prior, raw);
    });
  });
  if (form.size > 0) {
    std::optional<Gaussian> prior;
    if (form.has_prior != 0) {
      prior =
          Gaussian::receive(packing, [&](mf_gaussian* raw) { mf::call(loss.prior, self, raw); });
    }
    combined = combine(method.combiner, locals, prior);
  }
  Gaussian& posterior = combined.posterior;
  if (!posterior.mean.allFinite() || !posterior.matrix.allFinite()) {
    throw mf::bad_input("the combined posterior overflows; rescale the data");
  }
  if (method.combiner == Combiner::median) context.report("shard_weights", combined.weights);
  if (form.is_point != 0) mf::Region{mf::job_level(context), posterior.matrix}.report(context);

  mf::Vector point(problem.space().size());
  const mf_gaussian raw{posterior.mean.data(), posterior.matrix.data(), 0};
  mf::call(loss.accept, self, &raw, shards.count(), combined.weights.data(), point.data());
  return {point, MF_COMPLETED, "the shards' posteriors were combined"};
}

mf::Solution run(const mf::Context& context, const mf::Problem& problem) {
  const mf_interface posterior = problem.find(MF_POSTERIOR);
  return posterior.table != nullptr ? from_posteriors(context, problem, posterior)
                                    : TangentCombination(context, problem).run();
}

}  // namespace
}  // namespace bayes

MF_PLUGIN(mf::strategy<bayes::run>())
