// Formulas and checks that several manifolds share.
#pragma once

#include <cmath>
#include <numbers>

#include "manifork/decompositions.hpp"
#include "manifork/export/manifold.hpp"

namespace mf {

inline double sinc(double t) { return t == 0 ? 1 : std::sin(t) / t; }

// Across a geodesic of length d in a plane of curvature K > 0, the Hessian of d^2 / 2 has the
// eigenvalue t cot t, where t = d sqrt K. This is at most that, and within 0.003 of it up to a
// right angle: the pole at pi, and a chord above the sum of the other partial fractions. Beyond pi
// it stays hugely negative.
template <class Real>
Real t_cot_t_floor(const Real& t) {
  using std::min;
  constexpr double pole = std::numbers::pi * std::numbers::pi;
  const Real square = min(t * t, Real(pole - 1e-9));
  return 1 - 2 * square * (1 / (pole - square) + 0.065346 + 0.001079 * square);
}

// The shape of a point with orthonormal columns, from that of a row and the option `rank`.
inline Shape frame_shape(const Context& context, const Shape& row) {
  const bool from_data = row.rank == 2 && row.extents[1] > 0;
  if (!from_data && !context.has("rank")) {
    throw bad_input(R"(expected the option "rank", the number of columns of a point, found none)");
  }
  const Index rank = context.has("rank") ? context.integer("rank") : row.extents[1];
  if (from_data && rank != row.extents[1]) {
    throw bad_input("expected matrices of rank = ", rank, " columns, found ", row.extents[1]);
  }
  if (row.rank == 1 && row.size() % rank != 0) {
    throw bad_input("expected a multiple of rank = ", rank, " columns, found ", row.size());
  }
  const Index rows = row.rank == 1 ? row.size() / rank : row.extents[0];
  if (rank > rows) throw bad_input("rank ", rank, " exceeds the dimension of the space, ", rows);
  return {rows, rank};
}

// The nearest matrix with orthonormal columns, if rounding in a file explains the difference.
inline Matrix checked_frame(const MatrixView& given, const char* hint) {
  Matrix defect = transposed_times(given, given);
  defect.diagonal().array() -= 1;
  const double worst = defect.allFinite() ? defect.cwiseAbs().maxCoeff() : infinity;
  if (worst > 2 * file_rounding || defect.norm() > 0.5) {
    throw bad_input("expected orthonormal columns, found X^T X to differ from the identity by ",
                    worst, hint);
  }
  return polar_factor(given);
}

// The n of a row that is an n x n matrix, flat or not; 0 if it is none.
inline Index square_side(const Shape& row) {
  const Index side = std::lround(std::sqrt(static_cast<double>(row.size())));
  return side * side == row.size() && (row.rank == 1 || row.extents[0] == side) ? side : 0;
}

}  // namespace mf
