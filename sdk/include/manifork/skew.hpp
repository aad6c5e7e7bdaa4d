// Between rotations and skew-symmetric matrices.
#pragma once

#include "manifork/decompositions.hpp"
#include "manifork/geometry.hpp"

namespace mf {

// X cos T + V sinc T, where T^2 = V^T V. It is exp V for X = I and a skew V.
inline Matrix turn_towards(const MatrixView& x, const MatrixView& v) {
  Spectrum angles(transposed_times(v, v));
  angles.values = angles.values.cwiseAbs().cwiseSqrt();
  Matrix moved = times(x, angles.map([](double t) { return std::cos(t); }));
  moved += times(v, angles.map(sinc));
  return moved;
}

inline Matrix skew_exp(const MatrixView& skew) {
  return turn_towards(Matrix::Identity(skew.rows(), skew.rows()), skew);
}

// Solves S W + W S = R for a positive semidefinite S. What S leaves undetermined is zero.
inline Matrix solve_sylvester(const Spectrum& s, const MatrixView& right_side) {
  Matrix turned = times_transposed(times(s.vectors, right_side), s.vectors);
  const double rounding = 16 * epsilon * s.values.maxCoeff();
  for (Index i = 0; i < turned.rows(); ++i) {
    for (Index j = 0; j < turned.cols(); ++j) {
      const double sum = s.values[i] + s.values[j];
      turned(i, j) = sum > rounding ? turned(i, j) / sum : 0;
    }
  }
  return transposed_times(s.vectors, times(turned, s.vectors));
}

namespace detail {

// The log of a rotation whose angles are all near pi. Its cosines no longer tell its planes apart,
// so they come from the sines. At a half turn any planes will do.
inline Matrix log_near_half_turn(const Matrix& rotation) {
  const Index n = rotation.rows();
  const Matrix sines = skew_part(rotation);
  Matrix candidates = Svd(sines).right;
  Matrix planes(0, n);
  Matrix log = Matrix::Zero(n, n);
  for (Index k = 0; k + 1 < n; k += 2) {
    Index next = 0;
    while (next + 1 < n && candidates.row(next).squaredNorm() < 1 / static_cast<double>(n)) ++next;
    planes.conservativeResize(k + 2, n);
    planes.row(k) = candidates.row(next);
    planes.row(k + 1) = times_transposed(planes.middleRows(k, 1), sines);
    orthonormalise_rows(planes, k);
    const Matrix plane = planes.bottomRows(2);
    const Matrix within = times_transposed(times(plane, rotation), plane);
    const double angle = std::atan2(within(1, 0) - within(0, 1), within.trace());
    log += 2 * angle * skew_part(transposed_times(plane.bottomRows(1), plane.topRows(1)));
    candidates -= times(times_transposed(candidates, plane), plane);
  }
  return log;
}

}  // namespace detail

// The shortest skew matrix whose exp is the rotation: its skew part, the sines, times t / sin t as
// a function of its symmetric part, the cosines.
inline Matrix rotation_log(const MatrixView& rotation) {
  const Spectrum cosines(symmetric_part(rotation));
  // The two equal cosines of a plane must fall on one side.
  double steep = -0.8;
  while (((cosines.values.array() - steep).abs() < 1e-6).any()) steep += 1e-5;
  const auto stretch = [&](double cosine) {
    if (cosine < steep) return 0.0;
    return cosine < 1 ? std::acos(cosine) / std::sqrt((1 - cosine) * (1 + cosine)) : 1.0;
  };
  Matrix log = times(skew_part(rotation), cosines.map(stretch));
  Matrix rest((cosines.values.array() < steep).count(), rotation.rows());
  if (rest.rows() > 0) {
    for (Index i = 0, row = 0; i < rotation.rows(); ++i) {
      if (cosines.values[i] < steep) rest.row(row++) = cosines.vectors.row(i);
    }
    const Matrix within = times_transposed(times(rest, rotation), rest);
    log += transposed_times(rest, times(detail::log_near_half_turn(within), rest));
  }
  return skew_part(log);
}

}  // namespace mf
