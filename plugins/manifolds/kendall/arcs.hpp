// The great circle from a preshape X to the nearest rotation of another, Y, for doubles or packs.
#pragma once

#include "alignment.hpp"
#include "manifork/log_sum.hpp"

namespace kendall {

class Arcs {
 public:
  // X must outlive this.
  Arcs(const mf::VectorView& x, Index dim, Index dimension)
      : x_(x.data(), x.size()), dim_(dim), share_(1 / static_cast<double>(dimension)) {}

  // Each of these three works in place on Y.
  template <class Real>
  void turn(Real* y) const {
    visit_aligned(y, [y](Index k, const Real& entry) { y[k] = entry; });
  }

  // The Hessian is the sphere's, 1 towards Y and d cot d across, less what the alignment gives.
  template <class Real>
  mf::LogTermOf<Real> log(Real* y) const {
    using std::atan2;
    const Arc<Real> arc = subtract(y);
    const Real distance = atan2(arc.sine, 1 + arc.along);
    const Real stretch = choose(arc.sine > 0, distance / arc.sine, Real(1));
    scale_heading(y, arc.along, stretch);
    const Real across = stretch * (1 + arc.along);
    const Real give = stretch * arc.give;
    return {distance, across + (1 - across - give) * share_, across - give};
  }

  // The chord is sin d, the full Procrustes distance. In the plane it is the distance between the
  // Hermitian matrices z z* / sqrt 2.
  template <class Real>
  mf::LogTermOf<Real> chord(Real* y) const {
    const Arc<Real> arc = subtract(y);
    const Real cosine = 1 + arc.along;
    scale_heading(y, arc.along, cosine);
    const Real across = cosine * cosine;
    const Real drop = arc.sine * arc.sine;
    const Real give = cosine * arc.give;
    return {arc.sine, across - (drop + give) * share_, across - max(drop, give)};
  }

 private:
  // Y R - X is along X + (a tangent of length sin).
  template <class Real>
  struct Arc {
    Real along;  // cos - 1
    Real sine;
    Real
        give;  // As X moves the best rotation gives way, which bends the cosine up by at most this.
  };

  template <class Real, class Put>
  Real visit_aligned(const Real* y, Put put) const {
    return dim_ == 2 ? align<2>(x_, y, put) : align<3>(x_, y, put);
  }

  // Leaves Y R - X.
  template <class Real>
  Arc<Real> subtract(Real* y) const {
    // A shape is at no distance from itself, whatever the rounding of R.
    if constexpr (std::is_same_v<Real, double>) {
      if (std::equal(x_.begin(), x_.end(), y)) {
        std::fill_n(y, x_.size(), 0);
        return {0, 0, 0};
      }
    }
    const double* x = x_.data();
    const Real firmness =
        visit_aligned(y, [=](Index k, const Real& entry) { y[k] = entry - x[k]; });
    Real along = 0;
    Real square = 0;
    for (Index k = 0; k < x_.size(); ++k) {
      along += y[k] * x[k];
      square += y[k] * y[k];
    }
    square = max(square - along * along, Real(0));
    return {along, sqrt(square), square / max(firmness, Real(mf::epsilon))};
  }

  template <class Real>
  void scale_heading(Real* __restrict y, Real along, Real factor) const {
    for (Index k = 0; k < x_.size(); ++k) y[k] = factor * (y[k] - along * x_[k]);
  }

  Eigen::Map<const mf::Vector> x_;
  Index dim_;
  double share_;  // Of one direction in the Hessian's mean eigenvalue.
};

}  // namespace kendall
