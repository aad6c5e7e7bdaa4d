// Low-rank matrix completion with the users solved in closed form, so that the unknown is the
// items' side alone. The losses are in settings.hpp.
#include <optional>

#include "census.hpp"
#include "formats.hpp"
#include "generator.hpp"
#include "item_blocks.hpp"
#include "lambda_search.hpp"
#include "manifork/export/loss.hpp"
#include "pass.hpp"
#include "recommender.hpp"
#include "start.hpp"

namespace completion {
namespace {

using mf::Vector;
using mf::VectorView;

// The ridge loss depends on the factors' scale as well as on their span. So it is minimised over
// plain matrices, a row (v_i, b_i) for each item, and their span is reported at the end.
class MatrixCompletion {
 public:
  MatrixCompletion(const mf::Context& context, const mf::Shape& /*row*/)
      : context_(context), settings_(context), tolerance_(context.job().number("stop/tolerance")) {
    check_column_order(context.job());
  }

  static Shard prepare(const mf::Rows& rows) { return Shard::of(rows); }

  void set_up(const Workshop& workshop);
  void tune(const Workshop& workshop);
  void finish(const Workshop& workshop, VectorView point, const mf::Evaluation& pooled);

  const mf::Manifold& space() const { return *space_; }
  Vector start(VectorView /*summary*/) const { return start_; }
  Index extra_size() const { return completion::extra_size(settings_); }

  mf::Evaluation evaluate(const Shard& shard, VectorView point) const {
    Vector sums = single_precision() ? pass<float>(settings_, shard, rows(point), fixed_biases_)
                                     : pass<double>(settings_, shard, rows(point), fixed_biases_);
    const Vector extras = sums.tail(extra_size());
    sums.conservativeResize(point.size());
    return {.value = extras[loss], .gradient = std::move(sums), .extras = extras};
  }

  void complete(VectorView point, bool pooled, mf::Evaluation& means) const {
    if (settings_.unobserved) {
      means.gradient = space_->riemannian_gradient(point, means.gradient);
    } else {
      add_item_penalty(rows(point), means);
    }
    const double rounding = single_precision() ? 1e-7 : 1e-15;
    const double squared_error = means.extras[squares];
    means.value_noise = rounding * settings_.spread * std::sqrt(squared_error);
    // The squared change in the predictions that a step with the items' blocks would make.
    const double change = weight_ * blocks(means).energy(rows(means.gradient), counts());
    const bool exact = squared_error <= std::pow(1e-9 * settings_.spread, 2);
    means.settled = change <= tolerance_ * tolerance_ * squared_error || exact ? 1 : -1;
    if (pooled && test_rows_ > 0) context_.report("/round/test_rmse", test_rmse(means));
  }

  void observe(VectorView /*point*/, const mf::Evaluation& pooled) {
    blocks_ = blocks(pooled);
    gradient_ = pooled.gradient;
    ++evaluations_;
  }

  // From a random start the factors grow as in a power iteration, where the loss is concave and
  // misleads L-BFGS. So the first steps are sweeps of alternating least squares, over-relaxed.
  int32_t precondition(const Shard& /*shard*/, VectorView point, mf::VectorSpan tangent) const {
    const bool sweeping = !warm_ && evaluations_ <= 4;
    const mf::Matrix solved = blocks_->solve(sweeping ? rows(gradient_) : rows(tangent), counts());
    tangent = (sweeping ? -1.4 : 1) * weight_ * mf::view(solved.data(), solved.size());
    if (sweeping) tangent = space_->project_tangent(point, tangent);
    return sweeping ? MF_WHOLE_STEP : MF_PRECONDITIONED;
  }

 private:
  mf::BatchView rows(const VectorView& flat) const {
    return mf::as_matrix(flat, settings_.width());
  }
  const Vector& counts() const { return holding_out_ ? census_.fit_counts : census_.counts; }

  // Floats double the speed, and serve wherever the penalty dwarfs their rounding.
  bool single_precision() const {
    const double spread = settings_.spread;
    return weight_ > 2e5 && !settings_.unobserved && settings_.lambda >= 0.1 * spread &&
           tolerance_ >= 1e-3 && std::abs(settings_.mean) < 100 * spread &&
           std::abs(std::log10(spread)) < 8;
  }

  void add_item_penalty(mf::BatchView factors, mf::Evaluation& means) const {
    mf::BatchSpan gradient(means.gradient.data(), factors.rows(), factors.cols());
    const double bias_ridge = settings_.bias_ridge() / weight_;
    double penalty = 0;
    for (Index item = 0; item < factors.rows(); ++item) {
      const double ridge = settings_.ridge(counts()[item]) / weight_;
      for (Index j = 0; j < factors.cols(); ++j) {
        const double pull = (j < settings_.rank ? ridge : bias_ridge) * factors(item, j);
        gradient(item, j) += pull;
        penalty += pull * factors(item, j);
      }
    }
    means.value += penalty / 2;
  }

  ItemBlocks blocks(const mf::Evaluation& means) const {
    const auto moment = [&](Index which) {
      return rows(means.extras.segment(first_moment + which * moment_size(settings_),
                                       moment_size(settings_)));
    };
    return {settings_, weight_ / counts().sum() * moment(0), weight_ * moment(1)};
  }

  double test_rmse(const mf::Evaluation& means) const {
    return std::sqrt(means.extras[test_squares] * weight_ / test_rows_);
  }

  void fit_biases(const Workshop& workshop);
  mf::Evaluation solve_at(const Workshop& workshop, double lambda);

  mf::Context context_;
  Settings settings_;
  double tolerance_;
  Index users_ = 0;
  Index items_ = 0;
  double weight_ = 0;  // The number of rows, by which the host divides all sums.
  double test_rows_ = 0;
  Census census_;
  bool holding_out_ = false;
  bool warm_ = false;
  Vector fixed_biases_;
  std::optional<mf::Manifold> subspaces_;
  std::optional<mf::Manifold> space_;
  Vector start_;
  // From the last pooled evaluation.
  std::optional<ItemBlocks> blocks_;
  Vector gradient_;
  Index evaluations_ = 0;
};

void MatrixCompletion::set_up(const Workshop& workshop) {
  users_ = workshop.label_count(0);
  items_ = workshop.label_count(1);
  weight_ = workshop.shards().total_weight();
  if (settings_.rank > std::min(users_, items_)) {
    throw mf::bad_input("manifold.rank: rank ", settings_.rank, " exceeds min(", users_, ", ",
                        items_, "), the numbers of users and of items");
  }
  subspaces_ = context_.job_manifold(mf::Shape(items_, 0));
  space_ = settings_.unobserved
               ? *subspaces_
               : context_.make_manifold(R"("euclidean")", mf::Shape(items_, settings_.width()));

  // A tenth of the ratings, or fewer where 200,000 already tell the penalties apart.
  holding_out_ = std::isnan(settings_.lambda);
  const auto share = static_cast<uint64_t>(std::min(0.1, 2e5 / weight_) * 0x1p64);
  const auto held = [share, seed = context_.seed()](Index user, Index item) {
    return mf::mix(mf::mix(seed + user) + item) < share;
  };
  census_ = Census::take(workshop, items_, holding_out_, held);
  if (census_.repeated_pairs > 0) {
    context_.warn("repeated (user, item) pairs were averaged: ", census_.repeated_pairs,
                  " of them");
  }
  settings_.mean = settings_.biases ? census_.mean : 0;
  settings_.spread = std::hypot(census_.deviation, census_.mean - settings_.mean);
  if (settings_.spread == 0 || !std::isfinite(settings_.spread)) {
    throw mf::bad_input("expected ratings with a positive, finite variance, found ",
                        settings_.spread, " about their mean of ", census_.mean);
  }
  if (const std::optional<mf::Rows> test = workshop.test()) {
    test_rows_ = static_cast<double>(test->count());
    context_.report("cold_rows", static_cast<double>(attach_test(workshop, *test)));
  }
  workshop.for_each_shard([&](Shard& shard) { shard.list_items(items_); });
  fit_biases(workshop);
  warm_ = static_cast<bool>(workshop.earlier());
  start_ = first_point(settings_, fixed_biases_, workshop.earlier(), context_.seed());
}

// Joint biases need only a start. The baseline's own sweeps go on from a copy, so that the fit does
// not depend on whether there are test rows.
void MatrixCompletion::fit_biases(const Workshop& workshop) {
  Settings centred = settings_;
  centred.mean = census_.mean;
  Baseline baseline(centred, census_);
  const auto settle = [&] {
    for (int i = 0; i < 30 && baseline.change() > 0.01 * census_.deviation; ++i)
      baseline.sweep(workshop);
  };
  if (settings_.joint_biases()) {
    baseline.sweep(workshop);
  } else if (settings_.biases) {
    settle();
  }
  fixed_biases_ = baseline.item_biases();
  if (test_rows_ == 0) return;
  settle();
  context_.report("baseline_rmse", std::sqrt(baseline.test_error() / test_rows_));
}

// Each solve starts where the one before ended.
mf::Evaluation MatrixCompletion::solve_at(const Workshop& workshop, double lambda) {
  settings_.lambda = lambda;
  auto [point, pooled] = workshop.solve(space_->size(), extra_size());
  start_ = std::move(point);
  return pooled;
}

void MatrixCompletion::tune(const Workshop& workshop) {
  const double unit = settings_.unobserved ? 0.1 : settings_.spread;
  double lambda = settings_.lambda;
  if (holding_out_) {
    lambda = 4 * unit;
    if (census_.fit_counts.sum() + 20 > census_.counts.sum()) {
      context_.warn("too few ratings to choose lambda on held-out ones; it is set to ", lambda);
    } else {
      double least_error = mf::infinity;
      Vector best = start_;
      const auto held_error = [&](double tried) {
        start_ = best;
        const double error = solve_at(workshop, tried).extras[held_squares];
        if (error < least_error) std::tie(least_error, best) = std::pair(error, start_);
        return error;
      };
      lambda =
          search_lambda(lambda, 1e-5 * unit, (settings_.unobserved ? 1e2 : 1e3) * unit, held_error);
      start_ = best;
    }
    holding_out_ = false;
    workshop.for_each_shard([](Shard& shard) { shard.ratings.fit_all(); });
  } else if (!warm_) {
    // With hardly any penalty, a random start often runs off along a valley. So come down by steps.
    for (double larger = unit; larger > 8 * lambda && larger > 1e-4 * unit; larger /= 8) {
      solve_at(workshop, larger);
    }
  }
  settings_.lambda = lambda;
}

void MatrixCompletion::finish(const Workshop& workshop, VectorView point,
                              const mf::Evaluation& pooled) {
  const Index rank = settings_.rank;
  context_.report("lambda", settings_.lambda);
  context_.report("users", static_cast<double>(users_));
  context_.report("items", static_cast<double>(items_));
  context_.report("train_rmse", std::sqrt(pooled.extras[squares] * weight_ / counts().sum()));
  if (test_rows_ > 0) {
    context_.report("test_rmse", test_rmse(pooled));
    context_.report("test_mae", pooled.extras[test_absolutes] * weight_ / test_rows_);
  }
  const Vector basis = subspaces_->write(mf::flatten(mf::qr_factor(rows(point).leftCols(rank))));
  workshop.set_estimate(subspaces_->row_shape(), basis.data());

  if (workshop.model()) save(workshop, settings_, rows(point), fixed_biases_);
}

}  // namespace
}  // namespace completion

MF_PLUGIN(mf::loss<completion::MatrixCompletion>(), mf::predictor<completion::Recommender>(),
          mf::reader<completion::RatingsFile>(), mf::generator<completion::RatingsGenerator>())
