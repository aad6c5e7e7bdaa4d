// Rotations of three dimensions as matrices, vectors and quaternions.
#pragma once

#include <array>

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

// The nine entries, row by row, for doubles or packs. The scalar part comes first, and the length
// need not be exactly 1.
template <class Real>
std::array<Real, 9> rotation_entries(const Real& w, const Real& x, const Real& y, const Real& z) {
  const Real s = 2 / (w * w + x * x + y * y + z * z);
  return {1 - s * (y * y + z * z), s * (x * y - w * z),     s * (x * z + w * y),
          s * (x * y + w * z),     1 - s * (x * x + z * z), s * (y * z - w * x),
          s * (x * z - w * y),     s * (y * z + w * x),     1 - s * (x * x + y * y)};
}

inline Matrix3 from_quaternion(const Eigen::Vector4d& q) {
  return Matrix3(rotation_entries(q[0], q[1], q[2], q[3]).data());
}

// The symmetric K with q^T K q = trace(A^T from_quaternion(q)) for every unit q, row by row.
template <class Real>
std::array<Real, 16> quaternion_form(const Real* a) {
  const Real trace = a[0] + a[4] + a[8];
  return {trace,       a[7] - a[5],      a[2] - a[6],      a[3] - a[1],
          a[7] - a[5], 2 * a[0] - trace, a[1] + a[3],      a[2] + a[6],
          a[2] - a[6], a[1] + a[3],      2 * a[4] - trace, a[5] + a[7],
          a[3] - a[1], a[2] + a[6],      a[5] + a[7],      2 * a[8] - trace};
}

inline Eigen::Matrix4d quaternion_form(const Matrix3& a) {
  return Eigen::Matrix4d(quaternion_form(a.data()).data());
}

}  // namespace mf
