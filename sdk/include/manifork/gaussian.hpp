// A Gaussian law with a full or a diagonal matrix, and symmetric matrices as messages.
#pragma once

#include "manifork/abi/posterior.h"
#include "manifork/decompositions.hpp"

namespace mf {

// The inverse of a positive definite matrix. One column stands for a diagonal.
inline std::optional<Matrix> invert_positive(const Matrix& matrix) {
  if (matrix.cols() == 1) {
    if (!(matrix.array() >= 0).all()) return std::nullopt;
    // A variance that rounded to zero must outweigh the others, not overflow.
    return matrix.cwiseMax(1e-150).cwiseInverse();
  }
  const std::optional<Matrix> lower = cholesky(matrix);
  if (!lower) return std::nullopt;
  const Matrix inverse = invert_lower(*lower);
  return transposed_times(inverse, inverse);
}

// A v, where one column stands for a diagonal.
inline Vector apply(const Matrix& matrix, VectorView v) {
  if (matrix.cols() == 1) return flatten(matrix).cwiseProduct(v);
  Vector image(matrix.rows());
  for (Index i = 0; i < image.size(); ++i) image[i] = row_of(as_batch(matrix), i).dot(v);
  return image;
}

// The symmetric root of a matrix that is positive but for rounding.
inline Matrix square_root(const Matrix& matrix) {
  return Spectrum(matrix).map([](double value) { return std::sqrt(std::max(value, 0.0)); });
}

// How a symmetric matrix is sent: as its lower triangle, or as its diagonal alone.
struct Packing {
  Index side;
  bool full = true;

  Index columns() const { return full ? side : 1; }
  Index size() const { return full ? side * (side + 1) / 2 : side; }

  Vector pack(const Matrix& matrix) const {
    if (!full) return flatten(matrix);
    Vector packed(size());
    for (Index i = 0; i < side; ++i) std::copy_n(&matrix(i, 0), i + 1, &packed[i * (i + 1) / 2]);
    return packed;
  }

  Matrix unpack(VectorView packed) const {
    if (!full) return packed;
    Matrix matrix(side, side);
    for (Index i = 0, next = 0; i < side; ++i) {
      for (Index j = 0; j <= i; ++j) matrix(i, j) = matrix(j, i) = packed[next++];
    }
    return matrix;
  }
};

struct Gaussian {
  Vector mean;
  Matrix matrix;          // The covariance; or one column, of variances.
  bool inverted = false;  // Whether `matrix` is the precision instead, which spares two inversions.

  bool diagonal() const { return matrix.cols() == 1; }
  Matrix covariance() const { return inverted ? inverse() : matrix; }
  Matrix precision() const { return inverted ? matrix : inverse(); }

  Vector variances() const {
    const Matrix spread = covariance();
    return diagonal() ? flatten(spread) : Vector(spread.diagonal());
  }

  static Gaussian copy_of(const Packing& form, const mf_gaussian& raw) {
    return {view(raw.mean, form.side), BatchView(raw.matrix, form.side, form.columns()),
            raw.inverted != 0};
  }

  // Runs fill(mf_gaussian*) across the interface.
  template <class Fill>
  static Gaussian receive(const Packing& form, Fill fill) {
    Gaussian law{Vector(form.side), Matrix(form.side, form.columns())};
    mf_gaussian raw{law.mean.data(), law.matrix.data(), 0};
    fill(&raw);
    law.inverted = raw.inverted != 0;
    return law;
  }

  void send(const Packing& form, mf_gaussian* raw) const {
    if (mean.size() != form.side || matrix.rows() != form.side || matrix.cols() != form.columns()) {
      throw failure("expected a Gaussian of size ", form.side, " with a matrix of ", form.columns(),
                    " columns, found ", mean.size(), " and ", matrix.cols());
    }
    std::copy_n(mean.data(), mean.size(), raw->mean);
    std::copy_n(matrix.data(), matrix.size(), raw->matrix);
    raw->inverted = inverted ? 1 : 0;
  }

 private:
  Matrix inverse() const {
    std::optional<Matrix> result = invert_positive(matrix);
    if (!result) throw bad_input("a posterior's matrix is not positive definite");
    return std::move(*result);
  }
};

}  // namespace mf
