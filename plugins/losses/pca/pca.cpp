// Principal components as the subspace U that minimises tr C - tr U^T C U.
#include "covariance_model.hpp"
#include "generator.hpp"
#include "manifork/export/loss.hpp"
#include "manifork/export/predictor.hpp"
#include "manifork/figure.hpp"
#include "moments.hpp"
#include "thin_pass.hpp"

namespace pca {
namespace {

using mf::Vector;
using mf::VectorView;

// Beyond this many columns nothing of their number squared is formed.
constexpr Index widest_sample = 3000;

class Pca {
 public:
  struct Shard {
    mf::Rows rows;
    Spread spread;
    Matrix covariance = {};  // About the shard's own mean, where forming it beats several passes.
  };
  using Workshop = mf::Workshop<Shard>;

  Pca(const mf::Context& context, const mf::Shape& row)
      : context_(context),
        space_(context.job_manifold(mf::Shape(row.size(), 0))),
        width_(row.size()),
        rank_(space_.row_shape().extents[1]),
        centre_(Vector::Zero(width_)) {}

  const mf::Manifold& space() const { return space_; }

  Shard prepare(const mf::Rows& rows) const {
    if (width_ > std::min({rows.count(), 200 + 30 * rank_, widest_sample})) {
      return {rows, spread_of(rows)};
    }
    auto [mean, covariance] = mf::mean_and_covariance(rows);
    const double squares = rows.total_weight() * std::max(covariance.trace(), 0.0);
    return {rows, {std::move(mean), squares}, std::move(covariance)};
  }

  void set_up(const Workshop& workshop) {
    const mf::Shards shards = workshop.shards();
    for (Index shard = 0; shard < shards.count(); ++shard) rows_ += shards.rows(shard);
    if (rank_ > rows_) {
      throw mf::bad_input("manifold.rank: rank ", rank_, " exceeds the number of rows, ", rows_);
    }
    shards.shares().maxCoeff(&leader_);
    if (context_.flag("center")) {
      centre_ = workshop.sum(width_, [&](const Shard& shard, mf::VectorSpan message) {
        message = shards.shares()[shard.rows.shard()] * shard.spread.mean;
      });
    }
    if (const Shard* leader = workshop.shard(leader_)) {
      // Enough rows that each round gains a digit or two, and few enough to cost about one pass.
      resample(*leader, std::max(12 * width_, leader->rows.count() / 32));
    }
  }

  // The leading shard's own components.
  Index summary_size() const { return space_.size(); }

  Vector summarise(const Shard& shard) const {
    if (shard.rows.shard() != leader_ || !model_.has_sample()) return Vector::Zero(space_.size());
    const Matrix guess = model_.first_guess(as_rows(space_.random_point(context_.seed())));
    // In its written basis, since the signs of eigenvectors depend on rounding.
    return space_.write(mf::flatten(guess.transpose()));
  }

  Vector start(VectorView summary) const { return space_.project(summary); }

  // The gradient holds C U for now, and the value tr C.
  mf::Evaluation evaluate(const Shard& shard, VectorView point) const {
    const double weight = shard.rows.total_weight();
    const Vector shift = shard.spread.mean - centre_;
    const mf::BatchView basis = mf::as_matrix(point, rank_);
    Matrix images;
    if (shard.covariance.size() > 0) {
      images = weight * (mf::times(shard.covariance, basis) + shift * (shift.transpose() * basis));
    } else {
      images = scatter_times(shard.rows, centre_, as_rows(point)).transpose();
    }
    return {.value = shard.spread.squares + weight * shift.squaredNorm(),
            .gradient = mf::flatten(images),
            .extras = Vector::Zero(extra_size())};
  }

  // U^T C U, then tr C.
  Index extra_size() const { return rank_ * rank_ + 1; }

  void complete(VectorView point, bool pooled, mf::Evaluation& means) const {
    const double total = means.value;
    const double rounding = 16 * mf::epsilon * centre_.norm();
    if (pooled && total <= rounding * rounding) {
      throw mf::bad_input("expected data with some variance, found every row the same");
    }
    const mf::BatchView basis = mf::as_matrix(point, rank_);
    const Matrix within = mf::transposed_times(basis, mf::as_matrix(means.gradient, rank_));
    means.gradient = -2 * (means.gradient - mf::flatten(mf::times(basis, within)));
    means.value = std::max(total - within.trace(), 0.0);
    means.extras << mf::flatten(within), total;
    means.mean_curvature = 2 * within.trace() / static_cast<double>(rank_);
    means.value_noise = 256 * mf::epsilon * total;
    // Where eigenvalues tie, steps need not shrink; the gradient still falls to its rounding.
    if (means.gradient.norm() <= 64 * mf::epsilon * total) means.settled = 1;
  }

  void observe(VectorView point, const mf::Evaluation& pooled) {
    if (!leading_) return;
    const Matrix basis = as_rows(point);
    const KnownSpace evaluated{
        basis, mf::times(within(pooled).transpose(), basis) - as_rows(pooled.gradient) / 2};
    if (!exact_) model_.learn(evaluated);
    if (recent_.size() >= 8) recent_.erase(recent_.begin());
    recent_.push_back({point, evaluated, pooled.gradient.norm()});
    if (pooled.value > least_value_ + pooled.value_noise) misled_ = true;
    least_value_ = std::min(least_value_, pooled.value);
  }

  int32_t precondition(const Shard& shard, VectorView point, mf::VectorSpan step) {
    const auto here = std::find_if(recent_.begin(), recent_.end(),
                                   [&](const Visit& visit) { return visit.point == point; });
    if (!leading_ || here == recent_.end()) return MF_DECLINED;
    recent_ = {Visit(*here)};
    // Slow progress means eigenvalues closer than the sample can tell apart.
    const bool slow = recent_[0].slope > 0.3 * std::exchange(last_slope_, recent_[0].slope);
    const bool alone = shard.rows.count() == rows_ && !model_.has_sample();
    if (alone && slow && model_.lessons() > 6 && !exact_) exact_ = recent_[0].known;
    if (exact_) {
      // A shard with all the rows needs no model, whose rounding would hold it back.
      const auto covariance = [&](const Matrix& vectors) {
        return Matrix(scatter_times(shard.rows, centre_, vectors) / shard.rows.total_weight());
      };
      return step_to(point, refine(*exact_, covariance, rank_), step);
    }
    if ((slow || misled_) && model_.has_sample() && sample_rows_ < shard.rows.count()) {
      resample(shard, 4 * sample_rows_);
    } else if (misled_) {
      model_.distrust(recent_[0].known);
    }
    misled_ = false;
    if (model_.worn_out()) {
      // L-BFGS takes over, with each component scaled by its greatest curvature.
      const KnownSpace& known = recent_[0].known;
      const mf::Spectrum variances(mf::symmetric_part(inner_products(known.basis, known.images)));
      const double least = 1e-12 * variances.values.maxCoeff();
      step = mf::flatten(mf::times(mf::as_matrix(step, rank_), variances.map([=](double value) {
        return 1 / std::max(value, least);
      })));
      return MF_PRECONDITIONED;
    }
    return step_to(point, model_.propose(recent_[0].known), step);
  }

  void finish(const Workshop& workshop, VectorView point, const mf::Evaluation& pooled) const {
    const mf::Spectrum spectrum = leading(within(pooled), rank_);
    Matrix components = mf::times_transposed(mf::as_matrix(point, rank_), spectrum.vectors);
    for (auto component : components.colwise()) {
      Index largest = 0;
      component.cwiseAbs().maxCoeff(&largest);
      if (component[largest] < 0) component *= -1;
    }
    workshop.set_estimate(space_.row_shape(), components.data());

    const double total = pooled.extras[rank_ * rank_];
    const Vector variances = spectrum.values.cwiseMax(0);
    const double unbiased =
        static_cast<double>(rows_) / static_cast<double>(std::max<Index>(rows_ - 1, 1));
    context_.report("eigenvalues", unbiased * variances);
    context_.report("explained_variance_ratio", variances / total);
    context_.report("explained_variance", variances.sum() / total);
    context_.report("total_variance", unbiased * total);
    if (mf::Figure::wanted(context_)) {
      mf::Figure(context_, "scree", "Scree plot", "component", "% of the variance")
          .caption(mf::text("Together they explain ",
                            std::round(1000 * variances.sum() / total) / 10, "% of it."))
          .bars("", mf::ordinals(rank_), 100 * variances / total);
    }
    if (const Index real = (variances.array() > 1e-14 * total).count(); real < rank_) {
      context_.warn("the data vary in only ", real,
                    " directions; the other components are arbitrary");
    }
    if (const mf::Model model = workshop.model()) {
      model.put("components", components);
      model.put("centre", centre_);
    }
  }

 private:
  struct Visit {
    Vector point;
    KnownSpace known;
    double slope;
  };

  Matrix as_rows(const VectorView& flat) const { return mf::as_matrix(flat, rank_).transpose(); }

  mf::BatchView within(const mf::Evaluation& pooled) const {
    return {pooled.extras.data(), rank_, rank_};
  }

  int32_t step_to(VectorView point, const Matrix& vectors, mf::VectorSpan step) const {
    const Vector target = mf::flatten(vectors.transpose());
    // Beyond the longest step that a solver takes, only the direction matters.
    step = space_.log(point, target);
    if (step.norm() < 1) step = space_.inverse_retract(point, target);
    return MF_WHOLE_STEP;
  }

  void resample(const Shard& shard, Index wanted) {
    leading_ = true;
    if (shard.covariance.size() > 0) {
      const Vector shift = shard.spread.mean - centre_;
      sample_rows_ = shard.rows.count();
      model_.set_sample(shard.covariance + shift * shift.transpose());
    } else if (width_ <= widest_sample && (width_ <= 4 * shard.rows.count() || width_ <= 300)) {
      sample_rows_ = std::min(wanted, shard.rows.count());
      model_.set_sample(covariance_of(shard.rows, centre_, sample_rows_));
    }
  }

  mf::Context context_;
  mf::Manifold space_;
  Index width_;
  Index rank_;
  Index rows_ = 0;
  Vector centre_;
  Index leader_ = 0;
  // In the process that holds the leading shard.
  bool leading_ = false;
  CovarianceModel model_;
  std::optional<KnownSpace> exact_;
  Index sample_rows_ = 0;
  std::vector<Visit> recent_;  // Since the last proposal.
  double least_value_ = mf::infinity;
  double last_slope_ = mf::infinity;
  bool misled_ = false;
};

// A row's coordinates along the components.
class Scores {
 public:
  Scores(const mf::Context& /*context*/, const mf::Request& request)
      : components_(request.model.rows("components", request.row.size())),
        centre_(request.model.vector("centre", request.row.size())) {}

  std::vector<mf::Column> columns() const {
    std::vector<mf::Column> columns;
    for (Index k = 1; k <= components_.cols(); ++k) columns.push_back({mf::text("pc", k)});
    return columns;
  }

  Matrix predict(const mf::Block& block) const {
    return mf::times(Matrix(block.values.rowwise() - centre_.transpose()), components_);
  }

 private:
  mf::BatchView components_;
  Vector centre_;
};

}  // namespace
}  // namespace pca

MF_PLUGIN(mf::loss<pca::Pca>(), mf::predictor<pca::Scores>(),
          mf::generator<pca::DecayingSpectrum>())
