// Closed forms in three dimensions.
#pragma once

#include <cmath>

#include "manifork/log_sum.hpp"
#include "manifork/quaternions.hpp"

namespace rotations {

using mf::hat;
using mf::Matrix3;
using Matrix3View = Eigen::Map<const Matrix3>;
using Eigen::Vector3d;
using Eigen::Vector4d;

// Writes the angle times the axis of X^T Y = cos t I + sin t hat(axis) + (1 - cos t) axis axis^T.
// The Hessian has the eigenvalue 1 along it, and (t / 2) cot(t / 2) across.
inline mf::LogTerm rotation_vector(Matrix3View x, Matrix3View y, mf::VectorSpan log) {
  Matrix3 gap = x.transpose() * (y - x);
  const Vector3d sines = mf::vee(gap);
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

// The longest column of 4 q q^T, which is linear in the matrix. The scalar part is not negative.
inline Vector4d to_quaternion(const Matrix3& r) {
  const Eigen::Matrix4d products = mf::quaternion_form(r) + Eigen::Matrix4d::Identity();
  mf::Index longest = 0;
  products.diagonal().maxCoeff(&longest);
  const Vector4d q = products.col(longest).normalized();
  return q[0] < 0 ? Vector4d(-q) : q;
}

}  // namespace rotations
