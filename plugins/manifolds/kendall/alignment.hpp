// Procrustes' problem: the rotation of one preshape that brings it nearest to another.
#pragma once

#include <cmath>

#include "manifork/diagonalise.hpp"
#include "manifork/quaternions.hpp"

namespace kendall {

using mf::Index;

inline double align_in_plane(mf::BatchView x, mf::BatchView y, mf::BatchSpan aligned) {
  double cosine = 0;
  double sine = 0;
  for (Index i = 0; i < x.rows(); ++i) {
    cosine += x(i, 0) * y(i, 0) + x(i, 1) * y(i, 1);
    sine += x(i, 1) * (y(i, 0) - x(i, 0)) - x(i, 0) * (y(i, 1) - x(i, 1));
  }
  const double length = std::sqrt(cosine * cosine + sine * sine);
  const double c = length > 1e-100 ? cosine / length : 1;
  const double s = length > 1e-100 ? sine / length : 0;
  for (Index i = 0; i < x.rows(); ++i) {
    aligned(i, 0) = c * y(i, 0) - s * y(i, 1);
    aligned(i, 1) = s * y(i, 0) + c * y(i, 1);
  }
  return length;
}

// The rotation R that maximises trace(M^T R).
struct BestTurn {
  mf::Matrix3 rotation;
  double firmness;
};

// Horn's method: its quaternion is the leading eigenvector of a 4 x 4 matrix.
inline BestTurn turn_by_eigenvector(const mf::Matrix3& m) {
  Eigen::Matrix4d vectors = mf::quaternion_form(m);
  Eigen::Vector4d values;
  Eigen::Vector4d scratch;
  mf::diagonalise(4, vectors.data(), values.data(), scratch.data());
  Index best = 0;
  const double greatest = values.maxCoeff(&best);
  values[best] = -mf::infinity;
  return {mf::from_quaternion(vectors.col(best)), (greatest - values.maxCoeff()) / 2};
}

// Markley's formula, which is several times faster where the rotation is well determined. It needs
// only the sum t of the signed singular values a, b, c: the greatest root of a quartic, at most 1.
inline BestTurn best_turn(const mf::Matrix3& m) {
  mf::Matrix3 cofactors;
  for (Index i = 0; i < 3; ++i) {
    for (Index j = 0; j < 3; ++j) {
      cofactors(i, j) = m((i + 1) % 3, (j + 1) % 3) * m((i + 2) % 3, (j + 2) % 3) -
                        m((i + 1) % 3, (j + 2) % 3) * m((i + 2) % 3, (j + 1) % 3);
    }
  }
  const double determinant = m.row(0).dot(cofactors.row(0));
  const double square = m.squaredNorm();
  const double cofactor_square = cofactors.squaredNorm();
  double t = std::min(1.0, std::sqrt(3 * square));
  for (double step = 1;;) {
    const double pairs = (t * t - square) / 2;       // ab + bc + ca
    const double product = pairs * t - determinant;  // (a + b) (b + c) (c + a)
    if (!(product > 0.02 * t * t * t)) return turn_by_eigenvector(m);
    if (step > 1e-9 * t) {
      step = (pairs * pairs - 2 * t * determinant - cofactor_square) / (2 * product);
      t -= step;
      continue;
    }
    const mf::Matrix3 gram = m * m.transpose();
    const mf::Matrix3 r = ((pairs + square) * m + t * cofactors - gram * m) * (1 / product);
    // A Newton step restores orthogonality. The norm of `gram` is at least a^2.
    return {1.5 * r - 0.5 * r * (r.transpose() * r), product / (gram.norm() + pairs)};
  }
}

inline double align_in_space(mf::BatchView x, mf::BatchView y, mf::BatchSpan aligned) {
  mf::Matrix3 overlap = mf::Matrix3::Zero();
  for (Index i = 0; i < x.rows(); ++i) {
    overlap.noalias() += y.block<1, 3>(i, 0).transpose() * x.block<1, 3>(i, 0);
  }
  BestTurn turn = best_turn(overlap);
  if (x == y) turn.rotation.setIdentity();
  for (Index i = 0; i < x.rows(); ++i) {
    aligned.block<1, 3>(i, 0).noalias() = y.block<1, 3>(i, 0) * turn.rotation;
  }
  return turn.firmness;
}

// Writes Y R, and returns at most the sum of the two least signed singular values of X^T Y R: how
// firmly R is determined. It is 0 at the cut locus, where any best R will do.
inline double align(mf::BatchView x, mf::BatchView y, mf::BatchSpan aligned) {
  return x.cols() == 2 ? align_in_plane(x, y, aligned) : align_in_space(x, y, aligned);
}

}  // namespace kendall
