// Procrustes' problem: the rotation of one preshape that brings it nearest to another.
#pragma once

#include <cmath>

#include "manifork/decompositions.hpp"

namespace kendall {

using mf::Index;

// Writes Y R, and returns the sum of the two least signed singular values of X^T Y R: how firmly R
// is determined. It is 0 at the cut locus, where any best R will do.
inline double align(mf::BatchView x, mf::BatchView y, mf::BatchSpan aligned) {
  if (x.cols() == 2) {
    double cosine = 0;
    double sine = 0;
    for (Index i = 0; i < x.rows(); ++i) {
      cosine += x(i, 0) * y(i, 0) + x(i, 1) * y(i, 1);
      sine += x(i, 1) * (y(i, 0) - x(i, 0)) - x(i, 0) * (y(i, 1) - x(i, 1));
    }
    const double length = std::sqrt(cosine * cosine + sine * sine);
    const double c = length > 1e-100 ? cosine / length : 1;
    const double s = length > 1e-100 ? sine / length : 0;
    for (Index i = 0; i < x.rows(); ++i) {
      aligned(i, 0) = c * y(i, 0) - s * y(i, 1);
      aligned(i, 1) = s * y(i, 0) + c * y(i, 1);
    }
    return length;
  }
  mf::Svd overlap(mf::transposed_times(y, x));
  overlap.orient();
  aligned = x == y ? mf::Matrix(y) : mf::times(y, overlap.orthogonal());
  return overlap.values[1] + overlap.values[2];
}

}  // namespace kendall
