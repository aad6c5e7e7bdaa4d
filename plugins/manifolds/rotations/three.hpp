// Closed forms in three dimensions.
#pragma once

#include <cmath>

#include "manifork/log_sum.hpp"

namespace rotations {

using Matrix3 = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>;
using Matrix3View = Eigen::Map<const Matrix3>;
using Eigen::Vector3d;
using Eigen::Vector4d;

// The matrix of the cross product with w.
inline Matrix3 hat(const Vector3d& w) {
  return Matrix3{{0, -w[2], w[1]}, {w[2], 0, -w[0]}, {-w[1], w[0], 0}};
}

// The w for which hat(w) is the skew part.
inline Vector3d vee(const Matrix3& a) {
  return Vector3d(a(2, 1) - a(1, 2), a(0, 2) - a(2, 0), a(1, 0) - a(0, 1)) / 2;
}

inline double determinant(const Matrix3& a) {
  return a.row(0).dot(hat(a.row(1)) * a.row(2).transpose());
}

// Writes the angle times the axis of X^T Y = cos t I + sin t hat(axis) + (1 - cos t) axis axis^T.
// The Hessian has the eigenvalue 1 along it, and (t / 2) cot(t / 2) across.
inline mf::LogTerm rotation_vector(Matrix3View x, Matrix3View y, mf::VectorSpan log) {
  Matrix3 gap = x.transpose() * (y - x);
  const Vector3d sines = vee(gap);
  const double sine = sines.norm();
  const double cosine = 1 + gap.trace() / 2;
  const double angle = std::atan2(sine, cosine);
  double across = 0;
  if (cosine > -0.5) {
    const double stretch = sine > 0 ? angle / sine : 1;
    log.head<3>() = stretch * sines;
    across = stretch * (1 + cosine) / 2;
  } else {
    // The skew part vanishes at a half turn, and gives only the sign.
    gap.diagonal().array() += 1 - cosine;
    mf::Index longest = 0;
    gap.diagonal().maxCoeff(&longest);
    const Vector3d axis = (gap.col(longest) + gap.row(longest).transpose()).normalized();
    log.head<3>() = std::copysign(angle, axis.dot(sines)) * axis;
    across = angle / 2 * sine / (1 - cosine);
  }
  return {angle, (1 + 2 * across) / 3, across};
}

// The scalar part comes first. The length need not be exactly 1.
inline Matrix3 from_quaternion(const Vector4d& q) {
  const Matrix3 cross = hat(q.tail<3>());
  return Matrix3::Identity() + 2 / q.squaredNorm() * (q[0] * cross + cross * cross);
}

// The longest column of 4 q q^T, which is linear in the matrix. The scalar part is not negative.
inline Vector4d to_quaternion(const Matrix3& r) {
  Eigen::Matrix4d products;
  products(0, 0) = 1 + r.trace();
  products.col(0).tail<3>() = 2 * vee(r);
  products.row(0).tail<3>() = 2 * vee(r);
  products.bottomRightCorner<3, 3>() = r + r.transpose() + (1 - r.trace()) * Matrix3::Identity();
  mf::Index longest = 0;
  products.diagonal().maxCoeff(&longest);
  const Vector4d q = products.col(longest).normalized();
  return q[0] < 0 ? Vector4d(-q) : q;
}

}  // namespace rotations
