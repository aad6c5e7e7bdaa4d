// The loss behind a median and a Huber centre. See absolute_distance.hpp.
#pragma once

#include "manifork/absolute_distance.hpp"
#include "manifork/centre_predictor.hpp"
#include "manifork/distance_sandwich.hpp"
#include "manifork/export/sandwich.hpp"
#include "manifork/points.hpp"

namespace mf {

// With the option "delta" it is Huber's loss, and without it the mean distance.
class RobustCentre {
 public:
  RobustCentre(const Context& context, const Shape& row)
      : space_(context.job_manifold(row)),
        delta_(context.has("delta") ? context.number("delta") : 0),
        scale_(delta_ > 0 ? delta_ : 1),
        tolerance_(context.job().has("stop/tolerance") ? context.job().number("stop/tolerance")
                                                       : 1e-9) {}

  const Manifold& space() const { return space_; }
  Points prepare(const Rows& rows) const { return {space_, rows}; }

  Index summary_size() const { return Points::summary_size(space_); }
  static Vector summarise(const Points& points) { return points.summary(); }
  Vector start(VectorView summary) const { return Points::centre(space_, summary); }

  // The pull goes in the gradient's place, and the other sums are the extras.
  Index extra_size() const { return AbsoluteDistances::first_log + space_.size(); }

  Evaluation evaluate(const Points& points, VectorView point) const {
    const AbsoluteDistances distances(space_, point, delta_);
    const Vector sums = points.rows().sum(
        AbsoluteDistances::size(space_),
        [&](const Block& block, const VectorSpan& total) { distances.add(block, total); });
    Vector extras(extra_size());
    extras << sums.head(AbsoluteDistances::first_log), sums.tail(space_.size());
    return {.value = scale_ * sums[AbsoluteDistances::value],
            .gradient = -scale_ * sums.segment(AbsoluteDistances::first_log, space_.size()),
            .extras = extras};
  }

  void complete(VectorView point, bool /*pooled*/, Evaluation& means) const {
    Vector sums(AbsoluteDistances::size(space_));
    sums << means.extras.head(AbsoluteDistances::first_log), -means.gradient / scale_,
        means.extras.tail(space_.size());
    Evaluation at = AbsoluteDistances(space_, point, delta_).total(sums, 1, tolerance_);
    at.value *= scale_;
    at.gradient *= scale_;
    at.mean_curvature *= scale_;
    at.value_noise *= scale_;
    at.extras = std::move(means.extras);
    means = std::move(at);
  }

  Sandwich sandwich(const Points& points, const Frame& frame, Index all_rows) const {
    const double smoothing = median_smoothing(space_, points.rows(), frame.point, all_rows);
    const auto coefficient = [this](double distance) {
      return scale_ / std::max(distance, delta_);
    };
    return distance_sandwich(space_, points.rows(), frame,
                             {coefficient, smoothing > delta_ ? smoothing : 0});
  }

  static Tables tables() {
    return {loss<RobustCentre>(), mf::sandwich<RobustCentre>(), predictor<CentrePredictor>()};
  }

 private:
  Manifold space_;
  double delta_;
  double scale_;
  double tolerance_;
};

}  // namespace mf
