// Eigenvalues and eigenvectors of a symmetric matrix, on raw arrays.
//
// Nothing branches on a single number, so Real may be a double or a simd::Pack that holds the same
// entry of many matrices. The side n is an integer, or a std::integral_constant.
#pragma once

#include <algorithm>
#include <cmath>

#include "manifork/arrays.hpp"

namespace mf {

inline double choose(bool condition, double yes, double no) { return condition ? yes : no; }
inline bool any(bool condition) { return condition; }

namespace detail {

// Squares below this count as zero in a matrix whose entries are at most 1.
inline constexpr double vanishing_square = 1e-200;

// Reflects the leading i x i block by I - beta u u^T, where u is row i.
template <class Side, class Real>
void reflect_block(Side n, Index i, Real beta, Real* a, Real* __restrict p) {
  const Real* u = a + i * n;
  for (Index j = 0; j < i; ++j) {
    const Real* row = a + j * n;
    const Real along = u[j];
    Real sum = row[j] * along;
    for (Index k = 0; k < j; ++k) {
      sum += row[k] * u[k];
      p[k] += row[k] * along;
    }
    p[j] = sum;
  }
  Real excess(0);
  for (Index j = 0; j < i; ++j) excess += p[j] * u[j];
  excess = excess * beta * Real(0.5);
  for (Index j = 0; j < i; ++j) {
    p[j] = beta * (p[j] - excess * u[j]);
    Real* row = a + j * n;
    const Real u_j = u[j];
    const Real p_j = p[j];
    for (Index k = 0; k <= j; ++k) row[k] = row[k] - u_j * p[k] - p_j * u[k];
  }
}

// Householder's reduction A = Z^T T Z. T has the diagonal d and the off-diagonal e; Z replaces A.
template <class Side, class Real>
void tridiagonalise(Side n, Real* a, Real* d, Real* e) {
  using std::sqrt;
  for (Index i = n - 1; i >= 2; --i) {
    Real* u = a + i * n;
    Real square(0);
    for (Index k = 0; k < i; ++k) square += u[k] * u[k];
    const Real length = sqrt(square);
    e[i - 1] = choose(u[i - 1] > Real(0), -length, length);
    const Real beta =
        choose(square > Real(vanishing_square), Real(1) / (square - u[i - 1] * e[i - 1]), Real(0));
    u[i - 1] -= e[i - 1];
    reflect_block(n, i, beta, a, d);
    d[i] = u[i];
    u[i] = beta;
  }
  if (n > 1) e[0] = a[n];
  for (Index i = 0; i < n; ++i) {
    Real* u = a + i * n;
    if (i < 2) d[i] = u[i];
    for (Index j = 0; i >= 2 && j < i; ++j) {
      Real* row = a + j * n;
      Real along(0);
      for (Index k = 0; k < i; ++k) along += row[k] * u[k];
      along = along * u[i];
      for (Index k = 0; k < i; ++k) row[k] -= along * u[k];
    }
    for (Index k = 0; k < i; ++k) u[k] = a[k * n + i] = Real(0);
    u[i] = Real(1);
  }
}

// One QL step on the rows from `top` on, with Wilkinson's shift. The shift is explicit, because an
// implicit one is lost at a zero of e, which differs from lane to lane.
template <class Side, class Real>
void ql_step(Side n, Index top, Real* z, Real* d, Real* e) {
  using std::sqrt;
  const Real half_gap = (d[top + 1] - d[top]) * Real(0.5);
  const Real coupling = e[top] * e[top];
  const Real radius = sqrt(half_gap * half_gap + coupling + Real(vanishing_square));
  const Real shift = d[top] - coupling / (half_gap + choose(half_gap < Real(0), -radius, radius));
  Real pivot = d[n - 1] - shift;
  Real c(1);
  Real s(0);
  for (Index i = n - 2; i >= top; --i) {
    const Real above = c * e[i];
    const Real below = c * pivot;
    const Real diagonal = d[i] - shift;
    const Real square = pivot * pivot + e[i] * e[i];
    const Real length = sqrt(square);
    const auto turns = square > Real(vanishing_square);
    const Real inverse = Real(1) / length;
    e[i + 1] = s * length;
    c = choose(turns, pivot * inverse, Real(1));
    s = choose(turns, e[i] * inverse, Real(0));
    pivot = c * diagonal - s * above;
    d[i + 1] = below + s * (c * above + s * diagonal) + shift;
    Real* __restrict upper = z + i * n;
    Real* __restrict lower = upper + n;
    for (Index k = 0; k < n; ++k) {
      const Real kept = upper[k];
      upper[k] = c * kept - s * lower[k];
      lower[k] = s * kept + c * lower[k];
    }
  }
  e[top] = s * pivot;
  d[top] = c * pivot + shift;
}

}  // namespace detail

// Reads the lower triangle of the n x n matrix `a`, and leaves an eigenvector in each row. The
// values are in no order, and exact to rounding of the largest. `scratch` holds n numbers.
template <class Side, class Real>
void diagonalise(Side n, Real* a, Real* values, Real* scratch) {
  using std::abs;
  using std::max;
  Real scale(std::numeric_limits<double>::min());
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j) scale = max(scale, abs(a[i * n + j]));
  }
  const Real shrink = Real(1) / scale;
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j) a[i * n + j] = a[i * n + j] * shrink;
  }
  detail::tridiagonalise(n, a, values, scratch);
  for (Index top = 0; top + 1 < n; ++top) {
    for (int step = 0; step < 60 && any(abs(scratch[top]) > Real(2 * epsilon)); ++step) {
      detail::ql_step(n, top, a, values, scratch);
    }
  }
  for (Index i = 0; i < n; ++i) values[i] = values[i] * scale;
}

}  // namespace mf
