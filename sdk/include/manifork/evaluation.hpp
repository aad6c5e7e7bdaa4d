// A function's value and gradient at a point, and what they tell about the distance left.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "manifork/abi/loss.h"
#include "manifork/manifold.hpp"

namespace mf {

struct Evaluation {
  double value = 0;
  Vector gradient;
  double mean_curvature = unknown;   // The Hessian's mean eigenvalue, roughly.
  double least_curvature = unknown;  // At most its least eigenvalue.

  // For a loss that completes its evaluations; see abi/loss.h.
  Vector extras = {};
  double value_noise = 0;
  int32_t settled = 0;
  Vector shortcut = {};  // Empty for none.

  bool finite() const { return std::isfinite(value) && gradient.allFinite(); }

  // Runs fill(mf_evaluation*) across the interface.
  template <class Fill>
  static Evaluation receive(Index size, Fill fill, Index extra_size = 0) {
    Evaluation at{0, Vector::Zero(size), unknown, unknown, Vector::Zero(extra_size)};
    at.lend(fill);
    return at;
  }

  // Runs use(mf_evaluation*) on this evaluation, and takes over what it changed.
  template <class Use>
  void lend(Use use) {
    const bool had_shortcut = shortcut.size() > 0;
    shortcut.resize(gradient.size());
    mf_evaluation raw{
        value,         mean_curvature, least_curvature, gradient.data(),      extras.size(),
        extras.data(), value_noise,    settled,         had_shortcut ? 1 : 0, shortcut.data()};
    use(&raw);
    value = raw.value;
    mean_curvature = raw.mean_curvature;
    least_curvature = raw.least_curvature;
    value_noise = raw.value_noise;
    settled = raw.settled;
    if (raw.has_shortcut == 0) shortcut.resize(0);
  }

  static Evaluation copy_of(Index size, const mf_evaluation& raw) {
    return {raw.value,
            view(raw.gradient, size),
            raw.mean_curvature,
            raw.least_curvature,
            view(raw.extras, raw.extra_size),
            raw.value_noise,
            raw.settled,
            view(raw.shortcut, raw.has_shortcut != 0 ? size : 0)};
  }

  void send(Index size, mf_evaluation* raw) const {
    if (gradient.size() != size || (raw->extra_size > 0 && extras.size() != raw->extra_size)) {
      throw failure("expected a gradient of ", size, " numbers and ", raw->extra_size,
                    " extras, found ", gradient.size(), " and ", extras.size());
    }
    raw->value = value;
    raw->mean_curvature = mean_curvature;
    raw->least_curvature = least_curvature;
    VectorSpan(raw->gradient, size) = gradient;
    if (raw->extra_size > 0) VectorSpan(raw->extras, raw->extra_size) = extras;
    raw->value_noise = value_noise;
    raw->settled = settled;
    raw->has_shortcut = raw->shortcut != nullptr && shortcut.size() == size ? 1 : 0;
    if (raw->has_shortcut != 0) VectorSpan(raw->shortcut, size) = shortcut;
  }
};

// The distance over which the function changes by its own size: for a mean, the data's spread.
inline double length_scale(const Evaluation& at) {
  return at.mean_curvature > 0 ? std::sqrt(2 * std::abs(at.value) / at.mean_curvature) : 1;
}

// How far the rounding of its coordinates moves a point.
inline double resolution(const Manifold& space, VectorView point) {
  Vector rounding(point.size());
  // Irregular signs keep the vector from being normal to the manifold.
  for (Index i = 0; i < rounding.size(); ++i) {
    const auto signs = std::bit_cast<double>(static_cast<uint64_t>(i) * 0x9e3779b97f4a7c15U);
    rounding[i] = std::copysign(epsilon * point[i], signs);
  }
  const double ambient_length = rounding.norm();
  const Vector tangent = space.project_tangent(point, rounding);
  const double tangent_length = tangent.norm();
  if (tangent_length <= 1e-3 * ambient_length) return ambient_length;
  return space.norm(point, tangent) * ambient_length / tangent_length;
}

// Whether the minimum is within the tolerance, given the length of a Newton-like step towards it.
// The tolerance shrinks with data of a spread below 1, and never asks for more than doubles hold.
// A caller that knows the point's resolution may pass it.
inline bool close_enough(const Manifold& space, VectorView point, const Evaluation& at,
                         double step_length, double tolerance, double known_resolution = unknown) {
  if (at.settled != 0) return at.settled > 0;
  const double gradient_norm = space.norm(point, at.gradient);
  const double reach = std::min(length_scale(at), space.injectivity_radius());
  if (gradient_norm == 0) return true;
  // On a flat loss a gradient of pure rounding would suggest long steps for ever.
  if (!std::isnan(at.mean_curvature) && gradient_norm * reach < 4 * epsilon * std::abs(at.value)) {
    return true;
  }
  const double rounding =
      4 * (std::isnan(known_resolution) ? resolution(space, point) : known_resolution);
  if (step_length <= rounding) return true;
  // A step may miss a direction of low curvature, hence the margin; the bound needs none.
  double distance_left = 10 * step_length;
  if (at.least_curvature > 0) {
    distance_left = std::min(distance_left, gradient_norm / at.least_curvature);
  }
  return distance_left <=
         std::max({tolerance * std::min(reach, 1.0), 32 * epsilon * reach, rounding});
}

}  // namespace mf
