// The saved model, and predictions from it.
#pragma once

#include "committee.hpp"
#include "manifork/combine.hpp"
#include "manifork/export/predictor.hpp"
#include "outputs.hpp"

namespace gp {

inline void save_kernel(const mf::Model& model, const Units& units, const Hyperparameters& kernel) {
  model.put("centre", units.centre);
  model.put("scale", units.scale);
  model.put("hyperparameters", kernel.values());
}

inline void save_posterior(const mf::Model& model, const BasisPosterior& posterior) {
  Batch factor(posterior.basis.size(), posterior.basis.size());
  for (Index i = 0; i < factor.rows(); ++i) {
    for (Index j = 0; j < factor.cols(); ++j) factor(i, j) = posterior.precision.entry(i, j);
  }
  model.put("inducing/points", posterior.basis.points());
  model.put("inducing/mean", posterior.mean);
  model.put("inducing/precision_factor", factor);
}

inline void save_method(const mf::Model& model, mf::Method method, const Vector& shares) {
  model.put("tempering", static_cast<double>(method.tempering));
  model.put("combiner", static_cast<double>(method.combiner));
  model.put("shares", shares);
}

// An expert is its rows. Its factor would take the square of their number.
inline void save_expert(const mf::Model& model, Index shard, const Sample& sample) {
  model.put(mf::text("expert/", shard, "/inputs"), sample.inputs);
  model.put(mf::text("expert/", shard, "/targets"), sample.targets);
  model.put(mf::text("expert/", shard, "/weights"), sample.weights);
}

class Predictor {
 public:
  Predictor(const mf::Context& context, const mf::Request& request)
      : context_(context),
        model_(request.model),
        units_{model_.vector("centre", request.row.size()),
               model_.vector("scale", request.row.size())},
        kernel_(Hyperparameters::of(family_named(context.text("kernel")),
                                    model_.vector("hyperparameters", units_.inputs() + 2))) {
    if (!model_.has("inducing/points")) return;
    const Batch points = model_.rows("inducing/points", -1, units_.inputs());
    const Index size = points.rows();
    posterior_ = {Basis(kernel_, points), model_.vector("inducing/mean", size),
                  Cholesky::restore(model_.rows("inducing/precision_factor", size, size))};
  }

  static std::vector<mf::Column> columns() {
    std::vector<mf::Column> result;
    for (const std::string& name : Forecast::column_names()) result.push_back({name});
    return result;
  }

  Batch predict(const mf::Block& block) const {
    const Batch inputs = units_.inputs_of(block.values);
    const Prediction prediction = posterior_ ? posterior_->predict(inputs) : ask_experts(inputs);
    return Forecast(context_, units_, prediction, kernel_.noise, block.weights).table();
  }

 private:
  Prediction ask_experts(const Batch& inputs) const {
    const mf::Method method{static_cast<mf::Tempering>(std::lround(model_.number("tempering"))),
                            static_cast<mf::Combiner>(std::lround(model_.number("combiner")))};
    const Vector shares = model_.vector("shares");
    const Committee committee(context_, kernel_, inputs);
    const mf::Locals locals(committee.form(), shares, [&](Index shard) {
      return committee.local(expert(shard), method.powers(shares[shard]));
    });
    return committee.predict(combine(method.combiner, locals, committee.prior()).posterior);
  }

  Sample expert(Index shard) const {
    const std::string prefix = mf::text("expert/", shard, "/");
    const mf::BatchView inputs = model_.rows(prefix + "inputs", -1, units_.inputs());
    return {inputs, model_.vector(prefix + "targets", inputs.rows()),
            model_.vector(prefix + "weights", inputs.rows())};
  }

  mf::Context context_;
  mf::Model model_;
  Units units_;
  Hyperparameters kernel_;
  std::optional<BasisPosterior> posterior_;
};

}  // namespace gp
