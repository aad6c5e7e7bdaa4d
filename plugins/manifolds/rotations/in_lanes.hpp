// Checks and logs for a run of rotations at once.
#pragma once

#include "manifork/geometry.hpp"
#include "manifork/lanes/frames.hpp"
#include "manifork/lanes/matrix_logs.hpp"

namespace rotations {

using namespace mf;
using lanes::Pack;

// Which orthogonal matrices have the determinant 1. Eliminating with each pivot moved away from 0
// by its sign leaves an orthogonal matrix, and the determinant is the product of those signs.
template <class Side>
[[gnu::flatten]] lanes::Mask keep_orientation(const Pack* points, Side n) {
  lanes::Square<Side> copy(n, lanes::entries(points, n));
  const auto a = copy.view();
  Pack determinant = 1;
  lanes::repeat(n, [&](Index k) {
    const Pack sign = choose(a(k, k) < 0, -1, Pack(1));
    determinant = determinant * sign;
    const Pack inverse = 1 / (a(k, k) + sign);
    for (Index i = k + 1; i < n; ++i) {
      const Pack factor = a(i, k) * inverse;
      for (Index j = k + 1; j < n; ++j) a(i, j) = neg_mul_add(factor, a(k, j), a(i, j));
    }
  });
  return determinant > 0;
}

// From the sums p_k of the k-th powers of the log's singular values. The log has the eigenvalues
// i a_k, with both signs of each angle, and the Hessian has t cot t = 1 - t^2 / 3 - t^4 / 45 - ...
// for t = |a_k + a_l| / 2 over the pairs k < l. The greatest t is at most any power mean of the two
// greatest angles.
template <class Real>
LogTermOf<Real> describe(Index side, const Real& p2, const Real& p4, const Real& p8) {
  using std::min;
  using std::sqrt;
  const Real distance = sqrt(0.5 * p2);
  if (side == 2) return {distance, 1, 1};
  const auto n = static_cast<double>(side);
  const Real drop = (n - 2) / 12 * p2 + ((n - 8) * p4 + 3 * p2 * p2) * (1.0 / 720);
  const Real widest = sqrt(min(0.25 * p2, sqrt(sqrt(0.25 * p8))));
  return {distance, 1 - drop * (2 / (n * (n - 1))), t_cot_t_floor(widest)};
}

// Replaces each Y by X log(X^T Y).
template <class Side>
[[gnu::flatten, gnu::noinline]] LogTermOf<Pack> logs_in_lanes(const double* x, Side n,
                                                              Pack* points) {
  // By way of Y - X, which is exact for nearby points.
  const auto y = lanes::entries(points, n);
  const auto base = lanes::entries(x, n);
  lanes::for_each_entry(n, [&](Index i, Index j) { y(i, j) -= base(i, j); });
  auto relative = lanes::product(n, lanes::transposed(base), y);
  lanes::repeat(n, [&](Index i) { relative(i, i) += 1; });
  const auto write = [&](const auto& log) { lanes::multiply(n, n, n, base, log, lanes::into(y)); };
  if constexpr (std::is_same_v<Side, lanes::Fixed<2>> || std::is_same_v<Side, lanes::Fixed<3>>) {
    // There is one angle t, and the log is the skew part times t / sin t.
    lanes::Square<Side> log(
        n, [&](Index i, Index j) { return 0.5 * (relative(i, j) - relative(j, i)); });
    Pack cosine = 1 - 0.5 * n;
    Pack square = 0;
    lanes::for_each_lower(n, [&](Index i, Index j) {
      i == j ? cosine += 0.5 * relative(i, i) : square += log(i, j) * log(i, j);
    });
    const Pack sine = sqrt(max(square, 1e-200));
    const Pack angle = atan2(sine, cosine);
    const Pack stretch = angle / sine;
    log.assign([&](Index i, Index j) { return i == j ? 0 : stretch * log(i, j); });
    write(log);
    const Pack across = n == 2 ? 1 : stretch * (0.5 + 0.5 * cosine);
    const Pack distance = choose(square > 0, angle, 0);
    return {choose(angle < 3.13, distance, unknown), (1 + 2 * across) * (1.0 / 3), across};
  } else {
    lanes::Mask suited = Pack(0) < 1;
    const auto log = rotation_logs(relative, suited);
    write(log);
    const auto squares = lanes::symmetric_product(n, n, log, log);
    const Pack p8 = lanes::symmetric_product(n, n, squares, squares).squared_norm();
    return describe(n, choose(suited, log.squared_norm(), unknown), squares.squared_norm(), p8);
  }
}

}  // namespace rotations
