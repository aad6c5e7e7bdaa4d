// Subspaces given by matrices with orthonormal columns.
#pragma once

#include "manifork/decompositions.hpp"

namespace mf {

// (I - X X^T) Y, by way of Y - X, which is exact for nearby bases.
inline Matrix across(const MatrixView& x, const MatrixView& y) {
  Matrix gap = y - x;
  // Twice, since between unlike bases of nearby subspaces nearly all of it lies along X.
  for (int pass = 0; pass < 2; ++pass) gap -= times(x, transposed_times(x, gap));
  return gap;
}

// The least rotation that takes the span of X to that of Y, which must outlive it.
class DirectRotation {
 public:
  DirectRotation(const MatrixView& x, BatchView y) : y_(y), cosines_(transposed_times(x, y)) {
    const Matrix damped = scale_rows((1 + cosines_.values.array()).inverse(), cosines_.right);
    middle_ = times(x, transposed_times(cosines_.left, damped));
    middle_ += times(y, transposed_times(cosines_.right, damped));
  }

  // The O for which X O turns into Y.
  Matrix change_of_basis() const { return cosines_.orthogonal(); }

  // For columns orthogonal to X. With X^T Y = U cos V^T, it is I - (X U + Y V) (1 + cos)^-1 V^T
  // Y^T.
  Matrix turn(const MatrixView& columns) const {
    return columns - times(middle_, transposed_times(y_, columns));
  }

 private:
  BatchView y_;
  Svd cosines_;
  Matrix middle_;
};

// The longest rows of X, made orthonormal in turn. They turn with X, so X times their transpose is
// the same for X and for X O.
inline Matrix pivot_axes(const MatrixView& x) {
  Vector left_over = x.rowwise().squaredNorm();
  Matrix axes(0, x.cols());
  for (Index k = 0; k < x.cols(); ++k) {
    // The first that is about the longest, so that rounding does not break a tie.
    const double long_enough = 0.7071 * left_over.maxCoeff();
    Index pivot = 0;
    while (pivot + 1 < x.rows() && left_over[pivot] < long_enough) ++pivot;
    axes.conservativeResize(k + 1, x.cols());
    axes.row(k) = x.row(pivot);
    orthonormalise_rows(axes, k);
    for (Index i = 0; i < x.rows(); ++i) left_over[i] -= std::pow(x.row(i).dot(axes.row(k)), 2);
  }
  return axes;
}

}  // namespace mf
