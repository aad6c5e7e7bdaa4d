// The principal angles from a subspace X to another, Y, and the log and the chord that they give.
#pragma once

#include "manifork/geometry.hpp"
#include "manifork/lanes/frames.hpp"
#include "manifork/subspaces.hpp"

namespace grassmann {

using namespace mf;
using lanes::Pack;

// With X^T Y = U cos V^T, the columns of X U turn into those of Y V through the principal angles.
// Those come from both sine and cosine, to keep their digits at 0 and at a right angle.
struct PrincipalAngles {
  Svd cosines;
  Matrix headings;  // (I - X X^T) Y V, whose columns have the sines as lengths.
  Vector sines;
  Vector angles;  // Rising.

  PrincipalAngles(const MatrixView& x, const MatrixView& y)
      : cosines(transposed_times(x, y)),
        headings(times_transposed(across(x, y), cosines.right)),
        sines(transposed_times(headings, headings).diagonal().cwiseSqrt()),
        angles(sines.size()) {
    for (Index j = 0; j < sines.size(); ++j) angles[j] = std::atan2(sines[j], cosines.values[j]);
  }

  Matrix stretched(const Vector& factors) const {
    return times(headings, scale_rows(factors, cosines.left));
  }

  Matrix log() const {
    return stretched((sines.array() > 0).select(angles.cwiseQuotient(sines), 1));
  }
};

// The Hessian's eigenvalues are t cot t, where t is 0 once for each angle, each angle M - 2r times,
// and the sum and the difference of each two. With M < 2r the angles that must be 0 make up for the
// negative count.
template <class Real, class Rank>
LogTermOf<Real> describe_log(Index rows, Rank r, const Real* angles) {
  using std::max;
  using std::min;
  using std::sqrt;
  if (rows == r) return {0, 1, 1};
  Real square = 0;
  Real trace = 0;
  Real widest = rows > 2 * r ? angles[0] : 0;
  for (Index i = 0; i < r; ++i) {
    square += angles[i] * angles[i];
    trace += 1 + static_cast<double>(rows - 2 * r) * t_cot_t_floor(angles[i]);
    for (Index j = 0; j < i; ++j) {
      trace += t_cot_t_floor(angles[i] + angles[j]) + t_cot_t_floor(angles[i] - angles[j]);
      widest = max(widest, angles[i] + angles[j]);
    }
  }
  return {sqrt(square), trace * (1 / static_cast<double>(r * (rows - r))), t_cot_t_floor(widest)};
}

// With C = X^T Y and S = (I - X X^T) Y, the right singular vectors V of both are the eigenvectors
// of S^T S, and the log is S V (angle / (sin cos)) (C V)^T.
template <class Rank>
[[gnu::flatten, gnu::noinline]] LogTermOf<Pack> logs_in_lanes(const double* x, Index rows, Rank r,
                                                              Pack* points) {
  const lanes::Frames y(points, rows, r);
  const auto overlap = y.split(x);
  lanes::Spectra<Rank> spectra(y.gram());
  const auto axes = lanes::product(r, spectra.vectors, transposed(overlap));
  Pack* angles = spectra.values();
  Pack least_cosine = 1;
  Pack least_two = 1;
  lanes::repeat(r, [&](Index k) {
    Pack square = 0;
    lanes::repeat(r, [&](Index j) { square += axes(k, j) * axes(k, j); });
    const Pack cosine = sqrt(square);
    const Pack sine = sqrt(max(angles[k], 1e-200));
    angles[k] = atan2(sine, cosine);
    const Pack stretch = angles[k] / (sine * cosine);
    lanes::repeat(r, [&](Index j) { spectra.vectors(k, j) = stretch * spectra.vectors(k, j); });
    least_two = min(least_two, least_cosine * cosine);
    least_cosine = min(least_cosine, cosine);
  });
  y.multiply_by(lanes::product(r, transposed(spectra.vectors), axes));
  LogTermOf<Pack> terms = describe_log(rows, r, angles);
  // The error is rounding over the product of the two least cosines.
  terms.distance = choose(least_two > 1e-3 && terms.distance > 1e-10, terms.distance, unknown);
  return terms;
}

// The embedding is X X^T / sqrt 2, where the distance is the 2-norm of the sines. The chord is
// S C^T, and the Hessian V -> V C C^T - S S^T V.
template <class Real>
LogTermOf<Real> describe_chord(Index rows, Index r, const Real& square) {
  using std::min;
  using std::sqrt;
  const double spread =
      1 / static_cast<double>(r) + 1 / static_cast<double>(std::max<Index>(rows - r, 1));
  return {sqrt(square), 1 - spread * square, 1 - 2 * min(square, Real(1))};
}

template <class Rank>
LogTermOf<Pack> chords_in_lanes(const double* x, Index rows, Rank r, Pack* points) {
  const lanes::Frames y(points, rows, r);
  const auto overlap = y.split(x);
  Pack square = 0;
  for (Index k = 0; k < rows * r; ++k) square = mul_add(points[k], points[k], square);
  y.multiply_by(lanes::Square<Rank>(r, transposed(overlap)));
  return describe_chord(rows, r, choose(square > 1e-20, square, unknown));
}

}  // namespace grassmann
