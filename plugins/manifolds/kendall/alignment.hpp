// Procrustes' problem: the rotation of one preshape that brings it nearest to another.
//
// Real is a double, or a pack with one problem in each lane.
#pragma once

#include <cmath>

#include "manifork/diagonalise.hpp"
#include "manifork/quaternions.hpp"

namespace kendall {

using mf::any;
using mf::choose;
using mf::Index;
using std::max;
using std::min;
using std::sqrt;

// The rotation R that maximises trace(M^T R), row by row.
template <class Real, size_t size>
struct BestTurn {
  std::array<Real, size> rotation;
  // At most the sum of the two least signed singular values of M: how firmly R is determined. It is
  // 0 at the cut locus, where any best R will do.
  Real firmness;
};

template <class Real>
BestTurn<Real, 4> best_turn(const std::array<Real, 4>& m) {
  const Real cosine = m[0] + m[3];
  const Real sine = m[1] - m[2];
  const Real length = sqrt(cosine * cosine + sine * sine);
  const Real inverse = 1 / length;
  const Real c = choose(length > 1e-100, cosine * inverse, Real(1));
  const Real s = choose(length > 1e-100, sine * inverse, Real(0));
  return {{c, s, -s, c}, length};
}

// Horn's method: its quaternion is the leading eigenvector of a 4 x 4 matrix.
template <class Real>
[[gnu::noinline]] BestTurn<Real, 9> turn_by_eigenvector(const std::array<Real, 9>& m) {
  std::array<Real, 16> vectors = mf::quaternion_form(m.data());
  std::array<Real, 4> values;
  std::array<Real, 4> scratch;
  mf::diagonalise(Index{4}, vectors.data(), values.data(), scratch.data());
  Real second = -mf::infinity;
  for (Index k = 1; k < 4; ++k) {
    for (Index j = 0; j < 4; ++j) {
      vectors[j] = choose(values[k] > values[0], vectors[4 * k + j], vectors[j]);
    }
    second = max(second, min(values[0], values[k]));
    values[0] = max(values[0], values[k]);
  }
  return {mf::rotation_entries(vectors[0], vectors[1], vectors[2], vectors[3]),
          0.5 * (values[0] - second)};
}

// The 3 x 3 matrix with the entries entry(i, j).
template <class Entry>
auto tabulate(Entry entry) {
  return std::array{entry(0, 0), entry(0, 1), entry(0, 2), entry(1, 0), entry(1, 1),
                    entry(1, 2), entry(2, 0), entry(2, 1), entry(2, 2)};
}

// A A^T, and then A A^T A.
template <class Real>
std::array<std::array<Real, 9>, 2> powers(const std::array<Real, 9>& a) {
  const auto gram = tabulate([&](Index i, Index j) {
    return a[3 * i] * a[3 * j] + a[3 * i + 1] * a[3 * j + 1] + a[3 * i + 2] * a[3 * j + 2];
  });
  return {gram, tabulate([&](Index i, Index j) {
            return gram[3 * i] * a[j] + gram[3 * i + 1] * a[3 + j] + gram[3 * i + 2] * a[6 + j];
          })};
}

template <class Real>
Real squared_norm(const std::array<Real, 9>& a) {
  Real sum = 0;
  for (const Real& entry : a) sum += entry * entry;
  return sum;
}

// Markley's formula, which is several times faster where the rotation is well determined. It needs
// only the sum t of the signed singular values a, b, c: the greatest root of a quartic, at most 1.
template <class Real>
[[gnu::flatten]] BestTurn<Real, 9> best_turn(const std::array<Real, 9>& m) {
  const auto at = [&](Index i, Index j) { return m[i % 3 * 3 + j % 3]; };
  const auto cofactors = tabulate([&](Index i, Index j) {
    return at(i + 1, j + 1) * at(i + 2, j + 2) - at(i + 1, j + 2) * at(i + 2, j + 1);
  });
  const Real determinant = m[0] * cofactors[0] + m[1] * cofactors[1] + m[2] * cofactors[2];
  const Real square = squared_norm(m);
  const Real cofactor_square = squared_norm(cofactors);
  Real t = min(Real(1), sqrt(3 * square));
  Real pairs;    // ab + bc + ca
  Real product;  // (a + b) (b + c) (c + a)
  for (Real step = 1;; t -= step) {
    pairs = 0.5 * (t * t - square);
    product = pairs * t - determinant;
    if (any(!(product > 0.02 * t * t * t))) return turn_by_eigenvector(m);
    if (!any(step > 1e-9 * t)) break;
    step = (pairs * pairs - 2 * t * determinant - cofactor_square) / (2 * product);
  }
  const auto of_m = powers(m);
  const Real inverse = 1 / product;
  const auto r = tabulate([&](Index i, Index j) {
    const Index k = 3 * i + j;
    return ((pairs + square) * m[k] + t * cofactors[k] - of_m[1][k]) * inverse;
  });
  // A Newton step restores orthogonality. The norm of M M^T is at least a^2.
  const auto cube = powers(r)[1];
  return {tabulate([&](Index i, Index j) { return 1.5 * r[3 * i + j] - 0.5 * cube[3 * i + j]; }),
          product / (sqrt(squared_norm(of_m[0])) + pairs)};
}

// Calls put(k, entry k of Y R) for the best R, after which y[k] may change. Returns its firmness.
template <size_t dim, class Real, class Put>
[[gnu::flatten]] Real align(mf::VectorView x, const Real* y, Put put) {
  std::array<Real, dim * dim> overlap;
  overlap.fill(0);
  for (Index first = 0; first < x.size(); first += dim) {
#pragma GCC unroll 9
    for (size_t k = 0; k < dim * dim; ++k)
      overlap[k] += y[first + k / dim] * x.data()[first + k % dim];
  }
  const auto turn = best_turn(overlap);
  for (Index first = 0; first < x.size(); first += dim) {
    std::array<Real, dim> turned;
    turned.fill(0);
#pragma GCC unroll 9
    for (size_t k = 0; k < dim * dim; ++k) turned[k % dim] += y[first + k / dim] * turn.rotation[k];
#pragma GCC unroll 3
    for (size_t j = 0; j < dim; ++j) put(first + j, turned[j]);
  }
  return turn.firmness;
}

}  // namespace kendall
