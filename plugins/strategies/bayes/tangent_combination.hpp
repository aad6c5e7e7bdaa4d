// For a loss on a manifold: each shard's Gaussian lies at its own minimiser, and is transported to
// one tangent space to be combined. The prior is flat.
#pragma once

#include <memory>
#include <vector>

#include "choice.hpp"
#include "manifork/combine.hpp"
#include "manifork/problem.hpp"
#include "manifork/region.hpp"
#include "manifork/sandwich.hpp"

namespace bayes {

class TangentCombination {
 public:
  TangentCombination(const mf::Context& context, const mf::Problem& problem)
      : context_(context),
        problem_(problem),
        space_(problem.space()),
        shards_(problem.shards()),
        loss_(problem.find(MF_SANDWICH)),
        likelihood_scale_(
            static_cast<const mf_sandwich_table*>(loss_.table)->likelihood_scale(loss_.self)),
        method_(chosen_method(context, std::nullopt)),
        present_((shards_.shares().array() > 0).count()),
        fits_(shards_.count()) {
    for (Index shard = 0; shard < shards_.count(); ++shard) {
      if (shards_.shares()[shard] > 0) all_rows_ += shards_.rows(shard);
    }
  }

  mf::Solution run() {
    check_method();
    announce(context_, method_, false, present_);
    mf::Frame frame = mf::Frame::at(space_, fit_shards());
    // The answer depends on the tangent space only through its distance from the answer, so one
    // within the estimate's own error is as good as any.
    for (int moves = 0; moves < 20; ++moves) {
      const mf::Gaussian law = sums_sandwiches() ? summed_sandwich(frame) : combine_laws(frame);
      const mf::Frame next =
          mf::Frame::at(space_, space_.exp(frame.point, frame.tangent(law.mean)));
      const double rounding = 1e3 * mf::resolution(space_, frame.point) + 1e-14;
      if (law.mean.norm() <= std::sqrt(law.matrix.trace()) + rounding) {
        const Matrix covariance = mf::congruence(frame.rotation_to(space_, next), law.matrix);
        mf::Region{mf::job_level(context_), covariance, next.basis}.report(context_);
        if (unsolved_ == 0) {
          return {next.point, MF_COMPLETED, "the shards' laws were combined in one tangent space"};
        }
        return {next.point, MF_STALLED, mf::text(unsolved_, " shards did not reach their optimum")};
      }
      frame = next;
    }
    return {frame.point, MF_STALLED, "the shards' optima lie too far apart to combine; use ilea"};
  }

 private:
  using Index = mf::Index;
  using Matrix = mf::Matrix;
  using Vector = mf::Vector;

  struct Fit {
    mf::Frame frame;
    mf::Sandwich sums;
  };

  // The products that give the pooled answer in a linear Gaussian model. Where the loss is no
  // likelihood they sum first and form one sandwich, since small shards' own are too noisy to
  // invert.
  bool sums_sandwiches() const {
    const bool product =
        method_.tempering == Tempering::likelihood
            ? method_.combiner == Combiner::gpoe
            : method_.combiner == Combiner::poe || method_.combiner == Combiner::bcm;
    return product && likelihood_scale_ == 0;
  }

  void check_method() const {
    if (!space_.offers(MF_GEODESIC)) {
      throw mf::bad_input("strategy: 'bayes' needs a manifold that offers " MF_GEODESIC);
    }
    if (likelihood_scale_ > 0) return;
    const Index dimension = space_.dimension();
    const Index least = sums_sandwiches() ? 2 : dimension + 1;
    Index smallest = all_rows_;
    for (Index shard = 0; shard < shards_.count(); ++shard) {
      if (shards_.shares()[shard] == 0) continue;
      smallest = std::min(smallest, shards_.rows(shard));
      if (smallest < least) {
        throw mf::bad_input("shard ", shard, ": this method needs ", least,
                            " rows in a shard for a ", "fit of its own, found ", smallest,
                            "; use fewer shards, or ", R"(ilea with "uncertainty")");
      }
    }

    if (!sums_sandwiches() && smallest < 10 * dimension) {
      context_.warn("this method uses each shard's own covariance, which ", smallest,
                    " rows estimate poorly, so its region may be too small; consensus does not");
    }
  }

  // One round. Returns a rough centre of the shards' minimisers.
  Vector fit_shards() {
    const Index size = space_.centroid_size();
    const Vector total = shards_.sum(size + 1, [&](Index shard, mf::VectorSpan message) {
      const auto own_loss = [&](mf::VectorView x) { return problem_.evaluate_shard(shard, x); };
      const mf::Solution optimum = problem_.minimise(
          {space_, own_loss}, problem_.shard_start(shard), {"lbfgs", problem_.tolerance(), 2000});
      fits_[shard] = std::make_unique<Fit>(fit_at(shard, optimum.point));
      space_.add_to_centroid(mf::as_batch(mf::VectorView(optimum.point)),
                             shards_.shares().data() + shard, message.data());
      message[size] = optimum.state == MF_CONVERGED ? 0 : 1;
    });
    unsolved_ = total[size];
    Vector centre;
    if (!mf::within_domain([&] { centre = space_.centroid(total.head(size)); })) {
      throw mf::bad_input("the shards' optima have no centre to combine them at; use ilea");
    }
    return centre;
  }

  double weight_of(Index shard) const { return shards_.shares()[shard] * shards_.total_weight(); }

  Fit fit_at(Index shard, const Vector& point) const {
    mf::Frame frame = mf::Frame::at(space_, point);
    mf::Sandwich sums = mf::Sandwich::of_shard(loss_, problem_.prepared(shard), frame, all_rows_);
    if (likelihood_scale_ == 0 && !sums_sandwiches()) {
      if (!(sums.effective_rows(weight_of(shard)) >= mf::least_effective_rows)) {
        throw mf::bad_input("shard ", shard, ": one row holds nearly all of its weight, so its ",
                            "scatter is unknown; use fewer shards, or consensus");
      }
      sums.correct_for_fit(weight_of(shard));
    }
    return {std::move(frame), std::move(sums)};
  }

  // A shard's minimiser and sums, in the coordinates of another frame.
  std::pair<Vector, mf::Sandwich> transported(Index shard, const mf::Frame& frame) const {
    const Fit& fit = *fits_[shard];
    const Matrix rotation = fit.frame.rotation_to(space_, frame);
    return {mf::flatten(frame.coordinates(space_.log(frame.point, fit.frame.point).transpose())),
            {mf::congruence(rotation, fit.sums.hessian), mf::congruence(rotation, fit.sums.outer),
             fit.sums.squared_weight}};
  }

  // The mean is (sum_j H_j)^-1 sum_j H_j v_j. The sandwich is summed at the frame's own point, not
  // transported: a few rows lie too close about their own minimiser, which on a curved space
  // overstates the Hessian. The covariance also holds the gap between the mean and a Newton step on
  // the pooled gradient, which is the error of combining.
  mf::Gaussian summed_sandwich(const mf::Frame& frame) const {
    const Index side = frame.dimension();
    const mf::Packing form{side};
    const Index size = mf::Sandwich::size(side);
    const Vector total = shards_.sum(size + form.size() + 2 * side, [&](Index shard,
                                                                        mf::VectorSpan message) {
      const auto [offset, own] = transported(shard, frame);
      const Vector gradient =
          weight_of(shard) * problem_.evaluate_shard(shard, frame.point).gradient;
      message << mf::Sandwich::of_shard(loss_, problem_.prepared(shard), frame, all_rows_).pack(),
          form.pack(own.hessian), mf::apply(own.hessian, offset),
          mf::flatten(frame.coordinates(gradient.transpose()));
    });
    mf::Sandwich pooled = mf::Sandwich::unpack(side, total);
    mf::require_rows_for_region(all_rows_, pooled.effective_rows(shards_.total_weight()), side);
    pooled.correct_for_fit(shards_.total_weight());
    const mf::Sandwich local{form.unpack(total.segment(size, form.size())), pooled.outer};
    // Beside a row's cut locus the pooled Hessian may be indefinite; those at minimisers never are.
    if (!mf::cholesky(pooled.hessian)) pooled.hessian = local.hessian;

    const Matrix inverse = local.inverse_hessian();
    const Vector mean = mf::apply(inverse, total.segment(size + form.size(), side));
    const Matrix gap = mean + mf::apply(inverse, total.tail(side));
    return {mean, pooled.covariance() + mf::times_transposed(gap, gap)};
  }

  mf::Gaussian combine_laws(const mf::Frame& frame) const {
    const mf::Locals locals({frame.dimension()}, shards_, [&](Index shard) {
      const auto [offset, sums] = transported(shard, frame);
      const double power = method_.powers(shards_.shares()[shard]).likelihood;
      return likelihood_scale_ > 0
                 ? mf::Gaussian{offset, power * likelihood_scale_ * sums.hessian, true}
                 : mf::Gaussian{offset, sums.covariance() / power};
    });
    const mf::Combined combined = combine(method_.combiner, locals);
    if (method_.combiner == Combiner::median) context_.report("shard_weights", combined.weights);
    return combined.posterior;
  }

  const mf::Context& context_;
  const mf::Problem& problem_;
  const mf::Manifold& space_;
  const mf::Shards& shards_;
  mf_interface loss_;
  double likelihood_scale_;
  mf::Method method_;
  Index present_;
  Index all_rows_ = 0;
  double unsolved_ = 0;
  std::vector<std::unique_ptr<Fit>> fits_;  // Of the shards in this process.
};

}  // namespace bayes
