// A = L L^T, stored as the upper triangle U = L^T in panels.
#pragma once

#include <cmath>
#include <optional>
#include <utility>

#include "manifork/panels.hpp"

namespace mf::panels {

class Cholesky {
 public:
  // Reads the square blocks on and above the diagonal. Empty if A is singular to rounding.
  static std::optional<Cholesky> of(Panels matrix) {
    Cholesky factor(std::move(matrix));
    return factor.factorise() ? std::optional(std::move(factor)) : std::nullopt;
  }

  // From the entries of U, as entry() gave them.
  static Cholesky restore(BatchView upper) {
    return Cholesky(
        Panels::of(upper.rows(), upper.rows(), [&](Index i, Index j) { return upper(i, j); }));
  }

  Index size() const { return upper_.rows(); }
  double entry(Index i, Index j) const { return i <= j ? upper_(i, j) : 0; }

  double log_determinant() const {
    double total = 0;
    for (Index i = 0; i < size(); ++i) total += 2 * std::log(upper_(i, i));
    return total;
  }

  // Multiplies one panel by L^-1.
  void whiten(double* panel) const { solve_rows(panel, 0, 0, size()); }

  // L^-1 B
  Panels whitened(Panels b) const {
    parallel_for(b.count(), [&](Index p) { whiten(b.panel(p)); });
    return b;
  }

  // L^-1 v
  Vector whitened(Vector v) const {
    for (Index first = 0; first < size(); first += panel_width) {
      const PanelRow known = column_dots(upper_.column(first), first, v.data());
      for (Index j = first; j < std::min(first + panel_width, size()); ++j) {
        double rest = v[j] - known[j - first];
        for (Index k = first; k < j; ++k) rest -= upper_(k, j) * v[k];
        v[j] = rest / upper_(j, j);
      }
    }
    return v;
  }

  // A^-1 v
  Vector solve(const Vector& v) const {
    Vector x = whitened(v);
    for (Index j = size() - 1; j >= 0; --j) {
      x[j] /= upper_(j, j);
      const double* column = upper_.column(j);
      for (Index k = 0; k < j; ++k) x[k] -= column[k * panel_width] * x[j];
    }
    return x;
  }

  // L^-1
  Panels inverse_factor() const {
    Panels inverse =
        Panels::of(size(), size(), [](Index i, Index j) { return i == j ? 1.0 : 0.0; });
    parallel_for(inverse.count(), [&](Index p) {
      solve_rows(inverse.panel(p), p * panel_width, p * panel_width, size());
    });
    inverse.lower = true;
    return inverse;
  }

  // A^-1
  Panels inverse() const {
    const Panels half = inverse_factor();
    return inner(half, half, Symmetry::symmetric);
  }

 private:
  explicit Cholesky(Panels upper) : upper_(std::move(upper)) {
    for (Index i = size(); i < padded(size()); ++i) upper_(i, i) = 1;
  }

  // A new panel of U is the solve of A's against the finished part. A few can start together.
  bool factorise() {
    constexpr Index group = 4;
    for (Index first = 0; first < upper_.count(); first += group) {
      const Index count = std::min(group, upper_.count() - first);
      const Index finished = first * panel_width;
      if (first > 0) {
        parallel_for(count, [&](Index k) { solve_rows(upper_.panel(first + k), 0, 0, finished); });
      }
      for (Index p = first; p < first + count; ++p) {
        solve_rows(upper_.panel(p), 0, finished, p * panel_width);
        if (!factorise_diagonal_block(p)) return false;
      }
    }
    return true;
  }

  // Forward substitution for the rows [first, last) of a panel whose rows above `zeros` are 0.
  HWY_NOINLINE void solve_rows(double* panel, Index zeros, Index first, Index last) const {
    for (Index i = first; i < last; i += tile_height) {
      const double* columns = upper_.column(i);
      for (Index j = 0; j < panel_width; j += Tile<>::width) {
        Tile<> tile(panel + i * panel_width + j);
        tile.add<-1>(columns, panel + j, zeros, i);
        tile.solve(columns + i * panel_width);
        tile.store(panel + i * panel_width + j);
      }
    }
  }

  bool factorise_diagonal_block(Index p) {
    std::array<double, panel_width * panel_width> known;
    multiply_block(upper_.panel(p), upper_.panel(p), 0, p * panel_width, known.data());
    double* block = upper_.panel(p) + p * panel_width * panel_width;
    for (Index i = 0; i < panel_width; ++i) {
      double* row = block + i * panel_width;
      const PanelRow above = column_sums(
          block, i, [&](Index k, auto /*entry*/) { return simd::all(block[k * panel_width + i]); });
      const double diagonal = row[i];
      for (Index j = 0; j < panel_width; ++j) row[j] -= known[i * panel_width + j] + above[j];
      // A smaller pivot is all rounding.
      if (!(row[i] > 8 * epsilon * diagonal && row[i] < infinity)) return false;
      const double scale = 1 / std::sqrt(row[i]);
      for (Index j = 0; j < panel_width; ++j) row[j] = j < i ? 0 : row[j] * scale;
    }
    return true;
  }

  Panels upper_;
};

}  // namespace mf::panels
