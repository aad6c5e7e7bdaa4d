// Factorisations of small or tall matrices. They compile in a fraction of the time of Eigen's.
#pragma once

#include <cmath>
#include <optional>

#include "manifork/diagonalise.hpp"
#include "manifork/matrices.hpp"

namespace mf {

// A symmetric matrix as vectors^T diag(values) vectors. The values are in no order.
struct Spectrum {
  Matrix vectors;
  Vector values;

  Spectrum(Matrix eigenvectors, Vector eigenvalues)
      : vectors(std::move(eigenvectors)), values(std::move(eigenvalues)) {}

  explicit Spectrum(Matrix symmetric) : vectors(std::move(symmetric)), values(vectors.rows()) {
    Vector scratch(values.size());
    diagonalise(values.size(), vectors.data(), values.data(), scratch.data());
  }

  // The matrix function f(A).
  template <class Function>
  Matrix map(Function function) const {
    Vector images(values.size());
    for (Index i = 0; i < values.size(); ++i) images[i] = function(values[i]);
    return transposed_times(vectors, scale_rows(images, vectors));
  }
};

// The lower triangular L with L L^T = A, if A is positive definite.
inline std::optional<Matrix> cholesky(const MatrixView& a) {
  Matrix lower = Matrix::Zero(a.rows(), a.rows());
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index j = 0; j <= i; ++j) {
      const double rest = a(i, j) - lower.row(i).head(j).dot(lower.row(j).head(j));
      if (i == j && !(rest > 0 && rest < infinity)) return std::nullopt;
      lower(i, j) = i == j ? std::sqrt(rest) : rest / lower(j, j);
    }
  }
  return lower;
}

inline Matrix invert_lower(const Matrix& lower) {
  Matrix inverse = Matrix::Identity(lower.rows(), lower.rows());
  for (Index i = 0; i < lower.rows(); ++i) {
    for (Index j = 0; j < i; ++j) inverse.row(i) -= lower(i, j) * inverse.row(j);
    inverse.row(i) /= lower(i, i);
  }
  return inverse;
}

// By elimination with row exchanges.
inline double determinant(Matrix a) {
  double product = 1;
  for (Index k = 0; k < a.rows() && product != 0; ++k) {
    Index pivot = k;
    for (Index i = k; i < a.rows(); ++i) {
      if (std::abs(a(i, k)) > std::abs(a(pivot, k))) pivot = i;
    }
    if (pivot != k) a.row(k).swap(a.row(pivot));
    product *= pivot == k ? a(k, k) : -a(k, k);
    for (Index i = k + 1; i < a.rows(); ++i) a.row(i) -= a(i, k) / a(k, k) * a.row(k);
  }
  return product;
}

// Gram and Schmidt's process on the rows from `first` on. A row that depends on those before it
// gives way to an axis, so the result is always orthonormal.
inline void orthonormalise_rows(Matrix& rows, Index first = 0) {
  for (Index i = first; i < rows.rows(); ++i) {
    const auto keeps_length = [&](double share) {
      for (Index j = 0; j < i; ++j) rows.row(i) -= rows.row(i).dot(rows.row(j)) * rows.row(j);
      const double length = rows.row(i).norm();
      if (length > 0) rows.row(i) /= length;
      return length > share;
    };
    const double largest = rows.row(i).cwiseAbs().maxCoeff();
    if (largest > 0) rows.row(i) /= largest;
    // What a second pass still shortens was rounding.
    if (keeps_length(0) && keeps_length(0.5)) continue;
    Index axis = 0;
    rows.topRows(i).colwise().squaredNorm().minCoeff(&axis);
    rows.row(i).setZero();
    rows(i, axis) = 1;
    keeps_length(0);
    keeps_length(0);
  }
}

// A square matrix as left^T diag(values) right, with the values falling. Jacobi's one-sided method
// keeps the digits of the small ones.
struct Svd {
  Matrix left;
  Vector values;
  Matrix right;

  explicit Svd(Matrix square)
      : left(Matrix::Identity(square.rows(), square.rows())),
        values(square.rows()),
        right(std::move(square)) {
    const Index n = values.size();
    const double scale = right.cwiseAbs().maxCoeff();
    if (scale > 0) right /= scale;
    for (int sweep = 0; sweep < 60; ++sweep) {
      bool turned = false;
      for (Index i = 0; i < n; ++i) {
        for (Index j = i + 1; j < n; ++j) turned = separate(i, j) || turned;
      }
      if (!turned) break;
    }
    for (Index i = 0; i < n; ++i) values[i] = scale * right.row(i).norm();
    for (Index i = 0; i < n; ++i) {
      const Index largest = std::max_element(values.data() + i, values.data() + n) - values.data();
      std::swap(values[i], values[largest]);
      left.row(i).swap(left.row(largest));
      right.row(i).swap(right.row(largest));
    }
    orthonormalise_rows(right);
  }

  // The nearest orthogonal matrix.
  Matrix orthogonal() const { return transposed_times(left, right); }

  // Makes that a rotation, by moving any reflection into the sign of the last value.
  void orient() {
    if (determinant(orthogonal()) > 0) return;
    const Index last = values.size() - 1;
    left.row(last) *= -1;
    values[last] *= -1;
  }

 private:
  // Turns two rows until they are orthogonal. False if they already are.
  bool separate(Index i, Index j) {
    const Index n = values.size();
    const double first = right.row(i).squaredNorm();
    const double second = right.row(j).squaredNorm();
    const double overlap = right.row(i).dot(right.row(j));
    const double rounding = static_cast<double>(n) * epsilon * epsilon * first * second;
    if (!(overlap * overlap > rounding + 1e-290)) return false;
    const double half_gap = (second - first) / 2;
    const double radius = std::sqrt(half_gap * half_gap + overlap * overlap);
    const double tangent = overlap / (half_gap + std::copysign(radius, half_gap));
    const double c = 1 / std::sqrt(1 + tangent * tangent);
    const double s = c * tangent;
    for (Matrix* side : {&left, &right}) {
      double* upper = &(*side)(i, 0);
      double* lower = &(*side)(j, 0);
      for (Index k = 0; k < n; ++k) {
        const double kept = upper[k];
        upper[k] = c * kept - s * lower[k];
        lower[k] = s * kept + c * lower[k];
      }
    }
    return true;
  }
};

// The Q of A = Q R with a positive diagonal in R, for a tall A.
inline Matrix qr_factor(const MatrixView& a) {
  const Matrix gram = transposed_times(a, a);
  if (const auto lower = cholesky(gram)) {
    // A L^-T takes two products, but squares the condition number of A's scaled columns.
    const Matrix inverse = invert_lower(*lower);
    const Matrix scaled = scale_rows(gram.diagonal().cwiseSqrt(), Matrix(inverse.transpose()));
    if (scaled.squaredNorm() < static_cast<double>(a.cols()) + 30) {
      return times_transposed(a, inverse);
    }
  }
  Matrix rows = a.transpose();
  orthonormalise_rows(rows);
  return rows.transpose();
}

// The nearest matrix with orthonormal columns, A (A^T A)^(-1/2), for a tall A.
inline Matrix polar_factor(const MatrixView& a) {
  const Matrix gram = transposed_times(a, a);
  const Matrix identity = Matrix::Identity(a.cols(), a.cols());
  const double defect = (gram - identity).norm();
  if (defect <= 4 * epsilon) return a;
  if (defect < 1e-8) return times(a, Matrix(1.5 * identity - 0.5 * gram));
  const Spectrum spectrum(gram);
  if (30 * spectrum.values.minCoeff() > std::max(spectrum.values.maxCoeff(), 1e-200)) {
    return times(a, spectrum.map([](double square) { return 1 / std::sqrt(square); }));
  }
  if (!a.allFinite()) throw out_of_domain("the matrix is not finite");
  const Matrix q = qr_factor(a);
  const Svd triangle(transposed_times(q, a));
  if (!(triangle.values[a.cols() - 1] > 16 * epsilon * triangle.values[0])) {
    throw out_of_domain("the columns are linearly dependent");
  }
  return times(q, triangle.orthogonal());
}

}  // namespace mf
