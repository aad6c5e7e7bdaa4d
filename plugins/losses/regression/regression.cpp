// The negative log posterior of a linear or logistic model. Each shard carries its share of the
// prior, so that the shards' losses add up to the pooled one.
#include "generator.hpp"
#include "guide.hpp"
#include "manifork/export/posterior.hpp"
#include "manifork/export/sandwich.hpp"
#include "moments.hpp"
#include "prediction.hpp"

namespace regression {
namespace {

constexpr Index most_coefficients = 4000;

class Regression {
 public:
  using Workshop = mf::Workshop<Shard>;

  Regression(const mf::Context& context, const mf::Shape& row)
      : context_(context),
        likelihood_(likelihood_of(context, row)),
        space_(context.job_manifold(checked_shape(likelihood_))),
        tolerance_(context.job().number("stop/tolerance")),
        starts_at_own_mode_(context.job().text("strategy/name") == "naive") {
    if (likelihood_.logistic && context.has("noise_variance")) {
      throw mf::bad_input("loss.noise_variance: the logistic family has none");
    }
  }

  const mf::Manifold& space() const { return space_; }

  Shard prepare(const mf::Rows& rows) const {
    check_targets(rows);
    return Shard(rows);
  }

  void set_up(const Workshop& workshop) {
    if (const auto test = workshop.test()) check_test(*test);
    weight_ = workshop.shards().total_weight();
    moments_ = Moments(workshop, likelihood_);
    warn_of_constants();
    start_ = Vector::Zero(space_.size());
    if (likelihood_.logistic) {
      const double p = (moments_.target_mean() * moments_.rows() + 0.5) / (moments_.rows() + 1);
      if (likelihood_.intercept) start_[0] = std::log(p / (1 - p));
      start_curvature_ = p * (1 - p);
      prior_ = moments_.weak_prior(10, 10);
    } else {
      likelihood_.noise_variance = context_.has("noise_variance")
                                       ? context_.number("noise_variance")
                                       : residual_variance(workshop);
      if (likelihood_.intercept) start_[0] = moments_.target_mean();
      start_curvature_ = 1 / likelihood_.noise_variance;
      prior_ = linear_prior(likelihood_.noise_variance * moments_.rows() / weight_);
      context_.report("noise_variance", likelihood_.noise_variance);
    }
    if (context_.has("prior_variance")) prior_.setConstant(1 / context_.number("prior_variance"));
    context_.report("prior_variance", Vector(prior_.cwiseInverse()));
    guide_.emplace(likelihood_, moments_.gram(), prior_ / weight_, start_, start_curvature_);
    mean_square_ = moments_.gram().diagonal().mean();
  }

  mf::Evaluation evaluate(const Shard& shard, VectorView beta) const {
    const mf::Rows& rows = shard.rows();
    mf::Evaluation at = likelihood_.evaluate(rows, beta);
    const double share = rows.total_weight() / weight_;
    at.value += share * beta.dot(prior_.cwiseProduct(beta)) / 2;
    at.gradient += share * prior_.cwiseProduct(beta);
    at.mean_curvature = at.extras[0] * mean_square_ + share * prior_.mean();
    return at;
  }

  // A plain solver is slow on badly scaled features, so where each shard's own optimum is wanted,
  // Newton's method supplies it as the start.
  Index summary_size() const { return starts_at_own_mode_ ? space_.size() + 1 : 0; }

  Vector summarise(const Shard& shard) const {
    const double share = shard.rows().total_weight() / weight_;
    Vector summary(space_.size() + 1);
    summary << share * local_posterior(shard, {1, share}).mean, share;
    return summary;
  }

  Vector start(VectorView summary) const {
    if (summary.size() == 0) return start_;
    return summary.head(space_.size()) / summary[space_.size()];
  }

  // The tolerance is on the linear predictor, which does not depend on the features' units.
  static Index extra_size() { return 1; }

  void complete(VectorView /*beta*/, bool /*pooled*/, mf::Evaluation& means) const {
    const double allowed = likelihood_.logistic
                               ? tolerance_
                               : tolerance_ * std::sqrt(likelihood_.noise_variance) +
                                     100 * mf::epsilon * moments_.target_size();
    means.settled = std::sqrt(decrement(means) / means.extras[0]) <= allowed / 4;
  }

  void observe(VectorView /*beta*/, const mf::Evaluation& pooled) { curvature_ = pooled.extras[0]; }

  int32_t precondition(const Shard& shard, VectorView beta, mf::VectorSpan tangent) {
    tangent = likelihood_.logistic ? guide_->solve(shard.rows(), beta, curvature_, tangent)
                                   : guide_->rough().solve(tangent);
    return MF_PRECONDITIONED;
  }

  mf::Sandwich sandwich(const Shard& shard, const mf::Frame& frame, Index /*all_rows*/) const {
    const mf::Rows& rows = shard.rows();
    Matrix hessian = shard.hessian(likelihood_, frame.point);
    hessian.diagonal() += rows.total_weight() / weight_ * prior_;
    return {mf::congruence(frame.basis, hessian),
            mf::congruence(frame.basis, likelihood_.gradient_products(rows, frame.point)),
            rows.weights() != nullptr ? mf::view(rows.weights(), rows.count()).squaredNorm()
                                      : static_cast<double>(rows.count())};
  }

  void begin(const mf::Method& /*method*/) {}
  mf::PosteriorForm posterior_form() const { return {space_.size(), true, true}; }
  mf::Gaussian prior() const { return {Vector::Zero(prior_.size()), prior_.asDiagonal(), true}; }

  mf::Gaussian local_posterior(const Shard& shard, const mf::Powers& powers) const {
    const mf::Rows& rows = shard.rows();
    if (likelihood_.logistic && rows.total_weight() < weight_) warn_if_small(rows);
    return laplace(likelihood_, shard, powers.likelihood, powers.prior * prior_, start_);
  }

  Vector accept(const mf::Combined& combined) {
    covariance_ = combined.posterior.matrix;
    return combined.posterior.mean;
  }

  void finish(const Workshop& workshop, VectorView beta, const mf::Evaluation& pooled) const {
    check_optimum(beta, pooled);
    if (const auto test = workshop.test()) {
      score(context_, likelihood_, *test, beta, moments_.target_mean());
    }
    if (const mf::Model model = workshop.model()) {
      model.put("noise_variance", likelihood_.noise_variance);
      if (covariance_.size() > 0) model.put("covariance", covariance_);
    }
  }

 private:
  static mf::Shape checked_shape(const Likelihood& likelihood) {
    if (likelihood.size() < 1 || likelihood.size() > most_coefficients) {
      throw mf::bad_input("expected from 1 to ", most_coefficients, " coefficients, found ",
                          likelihood.size(), "; a row holds the features, then the target");
    }
    return mf::Shape(likelihood.size());
  }

  // Roughly g^T H^-1 g: twice what a Newton step would gain.
  double decrement(const mf::Evaluation& means) const {
    return guide_->rough().whitened(means.gradient).squaredNorm() * start_curvature_ /
           means.extras[0];
  }

  void check_optimum(VectorView beta, const mf::Evaluation& pooled) const {
    const auto size = static_cast<double>(space_.size());
    // The squared distance to the optimum, for each coefficient, in posterior standard deviations.
    const double shortfall = weight_ * decrement(pooled) / size;
    const bool iterated = covariance_.size() == 0 && !starts_at_own_mode_;
    const double plain_step = pooled.gradient.norm() / (size * pooled.mean_curvature);
    if (iterated && shortfall > 1e-2 && !pooled.settled &&
        mf::close_enough(space_, beta, pooled, plain_step, tolerance_)) {
      throw mf::bad_input(
          "the features are so badly scaled that a plain solver mistakes a poor fit ",
          "for the optimum; use ilea, or centre and scale them");
    }
    if (shortfall > 1) {
      context_.warn("the estimate is further from the pooled optimum than its sampling error");
    }
    // A weak prior pulls as hard as the data only if they would let the coefficients grow for ever.
    if (likelihood_.logistic && !context_.has("prior_variance") &&
        beta.dot(prior_.cwiseProduct(beta)) > 0.25 * weight_ * pooled.value) {
      context_.warn("the classes are all but separable, so the prior sets the coefficients' size");
    }
  }

  void check_targets(const mf::Rows& rows) const {
    if (!likelihood_.logistic) return;
    rows.for_each([&](const mf::Block& block) {
      for (Index i = 0; i < block.count(); ++i) {
        if (const double y = block.values(i, likelihood_.features); y < 0 || y > 1) {
          throw mf::Error(
              MF_BAD_INPUT,
              mf::text("expected a logistic target from 0 to 1 in the last column, found ", y), i);
        }
      }
    });
  }

  void check_test(const mf::Rows& test) const {
    try {
      check_targets(test);
    } catch (const mf::Error& error) {
      throw mf::bad_input("test: row ", error.row() + 1, ": ", error.what());
    }
  }

  void warn_of_constants() const {
    for (Index k = 0; likelihood_.intercept && k < likelihood_.features; ++k) {
      if (!moments_.is_constant(k)) continue;
      const std::string key = mf::text("columns/", k);
      context_.warn("the feature ",
                    context_.job().has(key) ? context_.job().text(key) : mf::text(k),
                    " is constant to six digits, so it cannot be told from the intercept; leave it "
                    "out, or subtract its offset");
    }
  }

  // A logistic fit's bias is of the order of coefficients / events, and combining does not lessen
  // it.
  void warn_if_small(const mf::Rows& rows) const {
    const double events = std::max(rows.total_weight(), static_cast<double>(rows.count())) *
                          start_curvature_ / static_cast<double>(space_.size());
    if (events >= 5) return;
    context_.warn("some shards have too few rows for a logistic fit of their own, so their ",
                  "combination is biased; use fewer shards, or ilea");
  }

  // It shrinks as much as a millionth of a row would.
  Vector linear_prior(double noise_variance) const {
    const double reach = 1000 * std::sqrt(noise_variance);
    return moments_.weak_prior(reach, reach + 1000 * moments_.target_size());
  }

  // One round: from the moments alone, a good fit's residuals would be lost to rounding.
  double residual_variance(const Workshop& workshop) const {
    const double freedom = moments_.rows() - static_cast<double>(space_.size());
    if (freedom < 1) {
      throw mf::bad_input("the noise's variance cannot be estimated from ", moments_.rows(),
                          " rows with ", space_.size(), " coefficients; give noise_variance");
    }
    Matrix gram = moments_.gram();
    gram.diagonal() = (gram.diagonal() * (1 + 1e-12)).cwiseMax(1e-300);
    const Cholesky factor = factorise(gram);
    const Vector beta = factor.solve(moments_.cross());
    const Vector sums = workshop.sum(1 + beta.size(), [&](const Shard& shard, auto message) {
      const mf::Evaluation at = likelihood_.evaluate(shard.rows(), beta);
      message << at.value, at.gradient;
    });
    // Less what a further Newton step would gain.
    const Vector gradient = sums.tail(beta.size());
    const double squares = 2 * sums[0] - factor.whitened(gradient).squaredNorm() / weight_;
    const double rounding = 1e-6 * moments_.target_scale();
    return std::max(squares, weight_ * rounding * rounding) / freedom;
  }

  mf::Context context_;
  Likelihood likelihood_;
  mf::Manifold space_;
  double tolerance_;
  bool starts_at_own_mode_;
  // From the set-up.
  double weight_ = 0;
  Moments moments_;
  Vector prior_;  // Precisions.
  Vector start_;
  double start_curvature_ = 0;
  std::optional<Guide> guide_;
  double mean_square_ = 0;
  // From the strategy.
  double curvature_ = 0;
  Matrix covariance_;
};

}  // namespace
}  // namespace regression

MF_PLUGIN(mf::loss<regression::Regression>(), mf::posterior<regression::Regression>(),
          mf::sandwich<regression::Regression>(), mf::predictor<regression::Predictor>(),
          mf::generator<regression::Generator>())
