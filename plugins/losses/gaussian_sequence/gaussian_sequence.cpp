// The white-noise model: shard j sees Y_ij = theta_i + Z_ij / sqrt(n_j).
#include <optional>

#include "band.hpp"
#include "bit_channel.hpp"
#include "figures.hpp"
#include "generator.hpp"
#include "manifork/export/posterior.hpp"
#include "manifork/region.hpp"
#include "tuning.hpp"

namespace sequence {
namespace {

using mf::Combiner;
using mf::Tempering;

class GaussianSequence {
 public:
  GaussianSequence(const mf::Context& context, const mf::Shape& row)
      : context_(context), space_(context.job_manifold(row)), count_(row.size()) {
    if (context.is_text("alpha")) tuning_.emplace(context.text("alpha"), count_);
    if (context.has("bits") && tuning_ && !tuning_->allows_bits()) {
      throw mf::bad_input("loss.alpha: with bits, expected a number, 'pooled' or 'hierarchical', ",
                          "found '", tuning_->name(), "'");
    }
    const mf::Options job = context.job();
    if (job.has("data/weights")) return;
    const bool first_is_size = job.has("columns/0")
                                   ? job.text("columns/0") == "n"
                                   : job.has("data/generate") && !job.has("data/columns");
    if (first_is_size) {
      throw mf::bad_input(
          R"(data: the column n would be read as a coefficient; add "weights": "n")");
    }
    context.warn(
        "data.weights names no column of sample sizes, so each row has noise of variance 1");
  }

  const mf::Manifold& space() const { return space_; }

  // Several rows in one shard are one observation of their total size.
  Shard prepare(const mf::Rows& rows) const {
    const Vector mean = rows.sum(count_, [&](const mf::Block& block, mf::VectorSpan sums) {
      const Vector shares = block.weight_vector() / rows.total_weight();
      for (Index i = 0; i < block.count(); ++i) sums += shares[i] * mf::row_of(block.values, i);
    });
    return {mean, rows.total_weight()};
  }

  void tune(const Workshop& workshop) {
    const mf::Shards shards = workshop.shards();
    size_ = shards.total_weight();
    senders_ = (shards.shares().array() > 0).count();
    if (context_.has("bits")) {
      const BitBudget budget{context_.integer("bits"), senders_, count_,
                             std::sqrt(static_cast<double>(senders_) / size_),
                             context_.number("signal_size")};
      const BitChannel channel(
          context_, shards,
          tuning_ ? plan_for_any_alpha(budget) : plan_for_alpha(budget, context_.number("alpha")));
      decoded_ = channel.exchange(workshop);
    }
    if (tuning_) {
      prior_ = decoded_ ? tuning_->from_pooled(decoded_->data) : tuning_->run(workshop);
      warn_of_tuning();
    } else {
      prior_ = {prior_precisions(context_.number("alpha"), count_), context_.number("alpha")};
    }
    if (!std::isnan(prior_.alpha)) context_.report("alpha", prior_.alpha);
    if (!std::isnan(prior_.cutoff)) context_.report("cutoff", prior_.cutoff);
  }

  void begin(const mf::Method& method) {
    const bool committee = method.combiner == Combiner::bcm || method.combiner == Combiner::rbcm;
    if (decoded_ && !method.is(Tempering::prior, Combiner::average) &&
        !method.is(Tempering::prior, Combiner::poe)) {
      throw mf::bad_input("strategy: with bits the shards send quantised data, not posteriors, so ",
                          "there is no other method to choose; leave the strategy out");
    }
    if (is_local() && (committee || method.tempering == Tempering::undersmooth)) {
      throw mf::bad_input("strategy: this method needs one prior for all shards, and the tuning '",
                          tuning_->name(), "' gives each its own");
    }
    if (std::isnan(prior_.alpha) &&
        (method.combiner == Combiner::rbcm || method.tempering == Tempering::undersmooth)) {
      throw mf::bad_input("strategy: this method needs a prior with a regularity, not a cut-off");
    }
    if (method.tempering == Tempering::undersmooth) undersmooth();
  }

  // With bits, the posterior is already known everywhere.
  mf::PosteriorForm posterior_form() const {
    return {.size = decoded_ ? 0 : count_, .has_regularity = true};
  }

  mf::Gaussian prior() const {
    return {Vector::Zero(count_), is_local() ? Vector::Zero(count_) : Vector(prior_.precisions),
            true};
  }

  mf::Gaussian local_posterior(const Shard& shard, const mf::Powers& powers) const {
    const double size = powers.likelihood * shard.size;
    const Array precisions = size + powers.prior * (is_local() ? shard.own : prior_).precisions;
    return {size * shard.values / precisions, precisions.matrix(), true};
  }

  Vector accept(const mf::Combined& combined) {
    Array means = combined.posterior.mean;
    if (decoded_) {
      const Observation& data = decoded_->data;
      const Array kept = data.sizes / (data.sizes + prior_.precisions);
      means = kept * data.values;
      variances_ =
          1 / (data.sizes + prior_.precisions) + kept.square() * decoded_->surplus_variances;
    } else {
      variances_ = combined.posterior.variances();
    }
    if (prior_.disagreement.size() > 0) variances_ += prior_.disagreement * means.square();
    if (!variances_.allFinite()) throw mf::bad_input("the variances overflow; rescale the data");
    return means;
  }

  void finish(const Workshop& workshop, mf::VectorView theta, const mf::Evaluation&) const {
    const double level = mf::job_level(context_);
    const double blow_up = context_.number("blow_up");
    const double radius = blow_up * mf::ball_radius(variances_, level);
    context_.report("/uncertainty/level", level);
    context_.report("/uncertainty/radius", radius);
    context_.report("/uncertainty/blow_up", blow_up);
    context_.report("/uncertainty/variance", Vector(variances_));
    context_.report("spread", variances_.sum());
    if (prior_.alpha > 0) {  // The integral of the prior's variances beyond the data's columns.
      const double edge = static_cast<double>(count_) + 0.5;
      context_.report("truncated_spread", std::pow(edge, -2 * prior_.alpha) / (2 * prior_.alpha));
    }
    score(theta, radius);

    if (context_.integer("grid") > 0) tabulate(workshop, theta, level, blow_up);
    if (mf::Figure::wanted(context_)) draw_evidence(context_, workshop, prior_);
  }

 private:
  void tabulate(const Workshop& workshop, mf::VectorView theta, double level,
                double blow_up) const {
    const mf::Batch table = bands(theta, variances_, context_.integer("grid"), level, blow_up);
    for (Index k = 0; k < table.cols(); ++k) {
      context_.report(("function/" + band_columns()[k]).c_str(), Vector(table.col(k)));
    }
    if (const mf::Model model = workshop.model())
      model.put_table("function", band_columns(), table);
    if (mf::Figure::wanted(context_)) draw_function(context_, table, level);
  }

  bool is_local() const { return tuning_ && tuning_->is_local(); }

  // The regularity at which a shard's posterior cuts off where the pooled one would at the true
  // one.
  void undersmooth() {
    const double beta = prior_.alpha;
    const double rougher = beta - (beta + 0.5) * std::log(senders_) / std::log(size_);
    if (!(size_ > 1 && rougher > 0)) {
      throw mf::bad_input(
          "strategy: undersmoothing needs fewer than n^(2 alpha / (1 + 2 alpha)) = ",
          std::pow(size_, 2 * beta / (1 + 2 * beta)), " shards, found ", senders_);
    }
    prior_ = {prior_precisions(rougher, count_), rougher};
    context_.report("undersmoothing_alpha", rougher);
  }

  void warn_of_tuning() const {
    if (tuning_->sees_single_shards() && senders_ > 1) {
      context_.warn("the tuning '", tuning_->name(),
                    "' is known to mislead: it misses signal that ",
                    "is too faint for a single shard, and then oversmooths; 'pooled' does not");
    }
    if (tuning_->cuts_off()) {
      context_.warn("the ball ignores the coefficients beyond the cut-off, so it may not cover");
    }
    if (prior_.alpha < Grid::alpha(0) + 1e-6 ||
        prior_.alpha > Grid::alpha(Grid::count - 1) - 1e-6) {
      context_.warn("alpha = ", prior_.alpha,
                    " is at the end of its grid: the prior does not suit ",
                    "the signal's size, or the tuning sees no signal");
    }
  }

  void score(mf::VectorView theta, double radius) const {
    const mf::Options job = context_.job();
    if (!job.is_list("truth/point") || job.length("truth/point") != count_) return;
    const double error = (theta - job.numbers("truth/point")).norm();
    context_.report("squared_error", error * error);
    context_.report("coverage", error <= radius ? 1.0 : 0.0);
  }

  mf::Context context_;
  mf::Manifold space_;
  Index count_;
  std::optional<Tuning> tuning_;
  double size_ = 0;
  Index senders_ = 0;
  std::optional<Decoded> decoded_;
  Prior prior_;
  Array variances_;
};

}  // namespace
}  // namespace sequence

MF_PLUGIN(mf::loss<sequence::GaussianSequence>(), mf::posterior<sequence::GaussianSequence>(),
          mf::generator<sequence::Generator>())
