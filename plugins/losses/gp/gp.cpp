// Gaussian process regression. Under `bayes` each shard is an exact expert; under `sum` the shards
// share inducing points. The point is the prediction at the test rows, or else at the mean input.
#include "advice.hpp"
#include "candidates.hpp"
#include "figures.hpp"
#include "generator.hpp"
#include "manifork/export/posterior.hpp"
#include "manifork/export/statistics.hpp"
#include "saved.hpp"
#include "search.hpp"

namespace gp {
namespace {

Index input_count(const mf::Shape& row) {
  if (row.size() < 2) {
    throw mf::bad_input(
        "data.columns: expected one or more inputs and then the target, found 1 column");
  }
  return row.size() - 1;
}

class Regression {
 public:
  Regression(const mf::Context& context, const mf::Shape& row)
      : context_(context),
        width_(row.size()),
        has_experts_(context.job().text("strategy/name") == "bayes"),
        kernel_(given_hyperparameters(context, input_count(row))),
        summary_(width_) {
    if (context.flag("joint") && !has_experts_) {
      throw mf::bad_input("loss.joint: it combines experts, so it needs a strategy such as 'bcm', ",
                          "found '", context.job().text("strategy/name"), "'");
    }
  }

  const mf::Manifold& space() const { return *space_; }
  static Shard prepare(const mf::Rows& rows) { return {rows}; }

  void set_up(const Workshop& workshop) {
    const Index inputs = width_ - 1;
    const bool open = kernel_.values().hasNaN();
    const Index ranked = open ? inputs : 0;  // Only the search needs quantiles.
    const Batch summaries = workshop.shards().gather(
        mf::Survey::message_size(width_, ranked), [&](Index shard, mf::VectorSpan message) {
          mf::Survey::write(workshop.shard(shard)->rows, ranked, message);
        });
    const mf::Survey survey(summaries, width_, ranked);
    summary_ = survey.summary();
    mf::check_spread(context_, summary_);
    shard_rows_ = summaries.col(0);
    regions_ = shards_are_regions(summaries, width_);
    units_ = Units::of(summary_, context_.flag("standardize"));
    if (open) natural_sizes_ = natural_sizes(survey, units_);

    if (has_experts_) {
      check_expert_sizes();
    } else {
      choose_candidates(workshop);
    }
    const auto test = workshop.test();
    const Batch rows = test ? test->copy(0, test->count()) : Batch(summary_.mean.transpose());
    queries_ = units_.inputs_of(mf::as_batch(rows));
    space_ = context_.make_manifold(R"("euclidean")", mf::Shape(queries_.rows()));
  }

  void tune(const Workshop& workshop) {
    if (kernel_.values().hasNaN()) fit_hyperparameters(workshop);
    if (has_experts_) return;
    const Index most = context_.integer("inducing");
    basis_.emplace(kernel_, select_points(kernel_, candidates_, most, Basis::resolution));
  }

  // Shared inducing points.

  Index statistics_size() const { return design_.message_size(basis_.value()); }

  void add_statistics(const Shard& shard, mf::VectorSpan statistics) const {
    constexpr Index step = InducingSums::rows_at_a_time;
    const Index count = shard.rows.count();
    const auto add = [&](Index first, Index last, const mf::VectorSpan& sums) {
      InducingSums::add(*basis_, units_.sample(shard.rows, first, last), sums);
    };
    // A task clears and adds sums of its own, which pays only for many rows.
    if (count <= 16 * step) return add(0, count, statistics);
    statistics += mf::parallel_sum(count, 16 * step, statistics.size(), add);
  }

  Vector conclude(VectorView totals) {
    pooled_ = design_.fit(*basis_, totals);
    return keep(pooled_->posterior().predict(queries_));
  }

  // Experts.

  void begin(const mf::Method& method) {
    using mf::Combiner;
    const Combiner combiner = method.combiner;
    const bool joint = context_.flag("joint");
    if (joint && combiner != Combiner::bcm && combiner != Combiner::poe &&
        combiner != Combiner::gpoe) {
      throw mf::bad_input("loss.joint: expected the combiner bcm, poe or gpoe, found '",
                          name_of(combiner), "'");
    }
    method_ = method;
    committee_.emplace(context_, kernel_, queries_);
  }

  mf::PosteriorForm posterior_form() const {
    return {committee_->form().side, committee_->form().full};
  }

  mf::Gaussian prior() const { return committee_->prior(); }

  mf::Gaussian local_posterior(const Shard& shard, const mf::Powers& powers) const {
    return committee_->local(units_.sample(shard.rows), powers);
  }

  Vector accept(const mf::Combined& combined) {
    return keep(committee_->predict(combined.posterior));
  }

  void finish(const Workshop& workshop, VectorView /*point*/,
              const mf::Evaluation& /*none*/) const {
    const auto test = workshop.test();
    const Forecast forecast(context_, units_, prediction_, kernel_.noise,
                            test ? test->weights() : nullptr);
    workshop.set_estimate(mf::Shape(forecast.mean.size()), forecast.mean.data());
    context_.report("/uncertainty/level", forecast.level);
    context_.report("/uncertainty/variance", forecast.latent);
    context_.report("/uncertainty/noisy_variance", forecast.noisy);
    if (test) report_scores(context_, forecast, *test, summary_.mean[units_.inputs()]);
    context_.report("length_scale", kernel_.lengths);
    context_.report("variance", kernel_.variance);
    context_.report("noise_variance", kernel_.noise);
    pooled_ ? report_inducing() : warn_of_partition();
    if (mf::Figure::wanted(context_)) draw(workshop, forecast);
    if (!workshop.model()) return;
    save(workshop);
    if (test) workshop.model().put_table("predictions", Forecast::column_names(), forecast.table());
  }

 private:
  void check_expert_sizes() const {
    Index largest = 0;
    if (shard_rows_.maxCoeff(&largest) <= Expert::most_rows) return;
    throw mf::bad_input("shards: an expert takes at most ", Expert::most_rows, " rows, and shard ",
                        largest, " has ", shard_rows_[largest],
                        "; use more shards, or the strategy 'sum'");
  }

  void choose_candidates(const Workshop& workshop) {
    // Twice as many as may be kept, so that the selection has a choice.
    const Index wanted = 2 * context_.integer("inducing");
    const Batch sent =
        gather_candidates(workshop, context_.seed(), width_ - 1, wanted, summary_.count);
    candidates_ = units_.inputs_of(mf::as_batch(sent));
    const bool all_sent = sent.rows() < wanted || summary_.count <= static_cast<double>(wanted);
    const bool all_fitted = summary_.count <= context_.number("fit_rows");
    if (all_sent && all_fitted && shard_rows_.size() > 1) design_ = {workshop, units_, candidates_};
  }

  void fit_hyperparameters(const Workshop& workshop) {
    const double budget = context_.number("fit_rows");
    const Vector fractions = has_experts_
                                 ? SummedLikelihood::fractions(shard_rows_, budget)
                                 : Vector::Constant(shard_rows_.size(), budget / summary_.count);
    choose_fitted_rows(workshop, units_, context_.seed(), fractions);
    if (!has_experts_) merge_fitted_rows(workshop);
    SummedLikelihood summed(workshop);
    PooledBound bound(workshop, design_, candidates_, context_.integer("inducing"),
                      summary_.weight * std::min(budget / summary_.count, 1.0));
    Evidence& evidence = has_experts_ ? static_cast<Evidence&>(summed) : bound;
    kernel_ = Search(context_, workshop, evidence, kernel_, natural_sizes_).run();
  }

  Vector keep(Prediction prediction) {
    prediction_ = std::move(prediction);
    return Forecast(context_, units_, prediction_, kernel_.noise, nullptr).mean;
  }

  // Experts have predicted only at the test rows; shared inducing points can predict anywhere.
  void draw(const Workshop& workshop, const Forecast& forecast) const {
    const auto test = workshop.test();
    if (width_ == 2 && (pooled_ || test)) {
      const Batch inputs =
          pooled_ ? Batch(Vector::LinSpaced(300, candidates_.minCoeff(), candidates_.maxCoeff()))
                  : queries_;
      draw_curve(context_, inputs.col(0).array() * units_.scale[0] + units_.centre[0],
                 pooled_ ? Forecast(context_, units_, pooled_->posterior().predict(inputs),
                                    kernel_.noise, nullptr)
                         : forecast,
                 some_rows(workshop, width_));
    }
    if (test) draw_held_out(context_, forecast, test->copy(0, test->count()).col(width_ - 1));
  }

  void report_inducing() const {
    context_.report("inducing", static_cast<double>(basis_->size()));
    context_.report("log_marginal_likelihood", pooled_->bound());
    context_.report("unexplained", pooled_->unexplained());
    const bool resolved =
        pooled_->unexplained() * kernel_.noise > 100 * Basis::resolution * kernel_.variance;
    if (resolved && pooled_->unexplained() > Basis::tolerable) {
      context_.warn("the ", basis_->size(), " inducing points miss a prior variance of ",
                    std::round(100 * pooled_->unexplained()), "% of the noise, so finer detail is ",
                    "lost; raise loss.inducing, or use bcm on spatial shards");
    }
  }

  void warn_of_partition() const {
    if ((shard_rows_.array() > 0).count() == 1) return;
    if (!context_.flag("joint")) {
      const std::string flaw = pointwise_flaw(method_, regions_);
      if (!flaw.empty()) context_.warn(flaw);
    } else if (committee_->is_sparse() && !regions_) {
      context_.warn(
          "the rows to predict are too few to carry what overlapping experts share, so ",
          "the joint intervals for the function are too narrow; predict at more rows, or ",
          "use spatial shards or sum");
    }
  }

  void save(const Workshop& workshop) const {
    const mf::Model model = workshop.model();
    save_kernel(model, units_, kernel_);
    if (pooled_) return save_posterior(model, pooled_->posterior());
    save_method(model, method_, workshop.shards().shares());
    workshop.for_each_shard([&](const Shard& shard) {
      save_expert(model, shard.rows.shard(), units_.sample(shard.rows));
    });
  }

  mf::Context context_;
  Index width_;
  bool has_experts_;
  Hyperparameters kernel_;

  mf::ColumnSummary summary_;
  Vector shard_rows_;  // Those with weight.
  bool regions_ = false;
  Units units_;
  Vector natural_sizes_;
  Batch queries_;
  std::optional<mf::Manifold> space_;

  Batch candidates_;
  Design design_;
  std::optional<Basis> basis_;
  std::optional<InducingFit> pooled_;

  mf::Method method_;
  std::optional<Committee> committee_;

  Prediction prediction_{0};
};

}  // namespace
}  // namespace gp

MF_PLUGIN(mf::loss<gp::Regression>(), mf::statistics<gp::Regression>(),
          mf::posterior<gp::Regression>(), mf::predictor<gp::Predictor>(),
          mf::generator<gp::Generator>())
