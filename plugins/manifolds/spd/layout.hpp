// How rows hold matrices, and which matrices are refused.
#pragma once

#include "frame.hpp"
#include "manifork/geometry.hpp"

namespace spd {

// Both tests are relative to the diagonal, so that no choice of units changes their verdict.
inline constexpr double asymmetry_allowed = 1e-4;
// A Cholesky pivot this small calls for the eigenvalues, since a singular matrix can pass by luck.
inline constexpr double doubtful_pivot = 1e-6;

inline bool definite(const Matrix& symmetric) {
  const auto lower = mf::cholesky(symmetric);
  if (!lower) return false;
  const Vector scale = symmetric.diagonal().cwiseSqrt().cwiseInverse();
  if (lower->diagonal().cwiseProduct(scale).cwiseAbs2().minCoeff() > doubtful_pivot) return true;
  const mf::Spectrum correlations(scale.asDiagonal() * symmetric * scale.asDiagonal());
  return correlations.values.minCoeff() > 16 * mf::epsilon * static_cast<double>(scale.size());
}

// The matrix made exactly symmetric, or the reason why it is no point.
inline Matrix checked(const MatrixView& given) {
  if (!given.allFinite()) throw mf::bad_input("expected a finite matrix, found one that is not");
  for (Index i = 0; i < given.rows(); ++i) {
    for (Index j = i + 1; j < given.rows(); ++j) {
      const double scale = std::sqrt(std::abs(given(i, i))) * std::sqrt(std::abs(given(j, j)));
      if (std::abs(given(i, j) - given(j, i)) <= asymmetry_allowed * scale) continue;
      throw mf::bad_input("expected a symmetric matrix, found ", given(i, j), " at (", i, ", ", j,
                          ") and ", given(j, i), " at (", j, ", ", i, ")");
    }
  }
  Matrix symmetric = mf::symmetric_part(given);
  if (definite(symmetric)) return symmetric;
  const Vector values = mf::Spectrum(symmetric).values;
  const double rounding = 16 * mf::epsilon * values.cwiseAbs().sum();
  const bool singular = std::abs(values.minCoeff()) <= rounding;
  throw mf::bad_input(
      "expected a positive definite matrix, found one whose smallest eigenvalue is ",
      singular ? 0 : values.minCoeff(), singular ? " to within rounding" : "", " (the largest is ",
      values.maxCoeff(), R"(); the option "shrinkage" mends singular covariances)");
}

class Layout {
 public:
  Layout(const mf::Context& context, const mf::Shape& row)
      : name_(context.text("layout")),
        full_(name_ == "full"),
        skipped_(name_ == "correlation" ? 1 : 0),
        shrinkage_(context.has("shrinkage") ? context.number("shrinkage") : 0),
        side_(full_ ? mf::square_side(row) : triangle_side(row.size()) + skipped_) {
    if (side_ > 0 && row_shape().size() == row.size()) return;
    const char* counts = full_ ? "n^2 (4, 9, 16, ...)" : "a triangular number (3, 6, 10, ...) of";
    throw mf::bad_input("the ", name_, " layout expects ", counts, " columns",
                        full_ ? " that form a square" : "", ", found ", row.size(),
                        "; see the option \"layout\" and data.columns");
  }

  static mf::Shape shape_for(const std::string& name, Index side) {
    if (name == "full") return {side, side};
    return mf::Shape(side * (name == "upper" ? side + 1 : side - 1) / 2);
  }

  Index side() const { return side_; }
  mf::Shape row_shape() const { return shape_for(name_, side_); }
  bool rows_are_points() const { return full_ && shrinkage_ == 0; }

  // In place, for doubles or packs. Differences between the triangles stay, for the check to see.
  template <class Real>
  void expand(Real* matrix) const {
    const auto at = [=, n = side_](Index i, Index j) -> Real& { return matrix[i * n + j]; };
    if (!full_) {
      // From the end, since each number moves towards it.
      const Real* given = matrix + (side_ - skipped_) * (side_ - skipped_ + 1) / 2;
      for (Index i = side_ - 1; i >= 0; --i) {
        for (Index j = side_ - 1; j >= i + skipped_; --j) at(i, j) = *--given;
      }
      for (Index i = 0; i < side_; ++i) {
        if (skipped_ == 1) at(i, i) = 1;
        for (Index j = 0; j < i; ++j) at(i, j) = at(j, i);
      }
    }
    if (shrinkage_ == 0) return;
    Real trace = 0;
    for (Index i = 0; i < side_; ++i) trace += at(i, i);
    for (Index k = 0; k < side_ * side_; ++k) matrix[k] = (1 - shrinkage_) * matrix[k];
    for (Index i = 0; i < side_; ++i) at(i, i) += shrinkage_ * (trace / static_cast<double>(side_));
  }

  Vector write(const MatrixView& matrix) const {
    if (full_) return mf::flatten(matrix);
    Vector row(row_shape().size());
    for (Index i = 0, next = 0; i < side_; ++i) {
      for (Index j = i + skipped_; j < side_; ++j) {
        const double scale = skipped_ == 0 ? 1 : std::sqrt(matrix(i, i) * matrix(j, j));
        row[next++] = matrix(i, j) / scale;
      }
    }
    return row;
  }

 private:
  static Index triangle_side(Index entries) {
    return static_cast<Index>(std::sqrt(2 * static_cast<double>(entries)));
  }

  std::string name_;
  bool full_;
  Index skipped_;  // 1 if a triangle leaves out the diagonal.
  double shrinkage_;
  Index side_;
};

}  // namespace spd
