// The isometry that takes a point to the origin, along the line between them. Working there avoids
// the Minkowski product, which cancels for points that are close together or far out.
#pragma once

#include <cmath>

#include "manifork/diagonalise.hpp"
#include "manifork/log_sum.hpp"

namespace hyperbolic {

using namespace mf;

inline double time_of(VectorView x) { return std::sqrt(1 + x.squaredNorm()); }

class Boost {
 public:
  explicit Boost(VectorView x)
      : x_(x),
        sinh_(x.norm()),
        cosh_(time_of(x)),
        outward_(sinh_ > 0 ? Vector(x / sinh_) : Vector(x)) {}

  // Replaces y by its log. The Hessian has the eigenvalue 1 towards y, and d coth d in every other
  // direction.
  template <class Real>
  [[gnu::flatten]] LogTermOf<Real> log(Real* y) const {
    using std::log1p;
    using std::sqrt;
    const auto [along, sinh] = split(y);
    const Real cosh = sqrt(1 + sinh * sinh);
    const Real distance = log1p(sinh + sinh * sinh / (1 + cosh));
    const Real shrink = choose(sinh > 0, distance / sinh, Real(1));
    join(y, along, shrink);
    const double share = 1 / static_cast<double>(x_.size());
    return {distance, share + (1 - share) * shrink * cosh, 1};
  }

  // The chord through Minkowski space is 2 sinh(d / 2). Half its square, cosh d - 1, has the
  // Hessian cosh d I.
  template <class Real>
  [[gnu::flatten]] LogTermOf<Real> chord(Real* y) const {
    using std::sqrt;
    const auto [along, sinh] = split(y);
    const Real cosh = sqrt(1 + sinh * sinh);
    join(y, along, Real(1));
    return {sinh * sqrt(2 / (1 + cosh)), cosh, cosh};
  }

  Vector from_origin(const Vector& image) const {
    const double along = image.dot(outward_);
    const Vector across = image - along * outward_;
    return across - inward(-along, -along - sinh_, across.squaredNorm()) * outward_;
  }

  Vector tangent_to_origin(VectorView v) const { return stretched(v, 1 / cosh_); }
  Vector tangent_from_origin(VectorView v) const { return stretched(v, cosh_); }

 private:
  // Leaves the part of y's image across the line. Returns the part along it, and the image's
  // length: the sinh of the distance.
  template <class Real>
  std::pair<Real, Real> split(Real* __restrict y) const {
    using std::sqrt;
    Real own = 0;
    Real gap = 0;
    for (Index j = 0; j < x_.size(); ++j) {
      own += y[j] * outward_[j];
      gap += (y[j] - x_[j]) * outward_[j];
    }
    Real across = 0;
    for (Index j = 0; j < x_.size(); ++j) {
      y[j] = y[j] - x_[j] - gap * outward_[j];
      across += y[j] * y[j];
    }
    const Real along = inward(own, gap, across);
    return {along, sqrt(along * along + across)};
  }

  // Makes those two parts, times a factor, a tangent at x.
  template <class Real>
  void join(Real* __restrict y, const Real& along, Real factor) const {
    const Real outward = factor * along * cosh_;
    for (Index j = 0; j < x_.size(); ++j) y[j] = factor * y[j] + outward * outward_[j];
  }

  // The image's outward coordinate, cosh a - sinh t, for a point whose own is a = sinh + gap.
  template <class Real>
  Real inward(const Real& a, const Real& gap, const Real& squared_across) const {
    using std::sqrt;
    const Real t = sqrt(1 + a * a + squared_across);
    const Real near =
        (gap * (a + sinh_) - sinh_ * sinh_ * squared_across) / (cosh_ * a + sinh_ * t);
    return choose(a > 0, near, cosh_ * a - sinh_ * t);
  }

  Vector stretched(VectorView v, double factor) const {
    const double along = v.dot(outward_);
    return v - along * outward_ + factor * along * outward_;
  }

  Vector x_;
  double sinh_;
  double cosh_;
  Vector outward_;
};

}  // namespace hyperbolic
