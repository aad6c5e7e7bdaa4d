// Rotations of three dimensions as matrices, vectors and quaternions.
#pragma once

#include "manifork/arrays.hpp"

namespace mf {

using Matrix3 = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>;

// The matrix of the cross product with w.
inline Matrix3 hat(const Eigen::Vector3d& w) {
  return Matrix3{{0, -w[2], w[1]}, {w[2], 0, -w[0]}, {-w[1], w[0], 0}};
}

// The w for which hat(w) is the skew part.
inline Eigen::Vector3d vee(const Matrix3& a) {
  return Eigen::Vector3d(a(2, 1) - a(1, 2), a(0, 2) - a(2, 0), a(1, 0) - a(0, 1)) / 2;
}

// The scalar part comes first. The length need not be exactly 1.
inline Matrix3 from_quaternion(const Eigen::Vector4d& q) {
  const Matrix3 cross = hat(q.tail<3>());
  return Matrix3::Identity() + 2 / q.squaredNorm() * (q[0] * cross + cross * cross);
}

// The symmetric K with q^T K q = trace(A^T from_quaternion(q)) for every unit q.
inline Eigen::Matrix4d quaternion_form(const Matrix3& a) {
  Eigen::Matrix4d form;
  form(0, 0) = a.trace();
  form.col(0).tail<3>() = 2 * vee(a);
  form.row(0).tail<3>() = 2 * vee(a);
  form.bottomRightCorner<3, 3>() = a + a.transpose() - a.trace() * Matrix3::Identity();
  return form;
}

}  // namespace mf
