// Geodesics between frames, for the metric beta |A|^2 + |B|^2 of the tangent X A + Q B. Here A is
// skew, and the at most r columns of Q are orthonormal and orthogonal to X. The geodesic ends at
//
//   (X Q) exp [2 beta A, -B^T; B, 0] (I; 0) exp((1 - 2 beta) A).
#pragma once

#include "manifork/skew.hpp"
#include "manifork/subspaces.hpp"

namespace stiefel {

using mf::Index;
using mf::Matrix;
using mf::MatrixView;

// The rows of (X Q)^T, for a Q whose span holds the columns of `outside`.
inline Matrix working_space(const MatrixView& x, const Matrix& outside) {
  const Index r = x.cols();
  Matrix rows = Matrix::Zero(std::min(2 * r, x.rows()), x.rows());
  rows.topRows(r) = x.transpose();
  if (2 * r < x.rows()) rows.bottomRows(r) = outside.transpose();
  mf::orthonormalise_rows(rows, r);
  return rows;
}

inline Matrix exp(double beta, const MatrixView& x, const MatrixView& v) {
  const Index r = x.cols();
  const Matrix space = working_space(x, v);
  const Matrix coordinates = mf::times(space, v);
  const Matrix a = mf::skew_part(coordinates.topRows(r));
  Matrix generator = Matrix::Zero(space.rows(), space.rows());
  generator.leftCols(r) = 2 * coordinates;
  generator.topLeftCorner(r, r) = 2 * beta * a;
  const Matrix turned = mf::skew_exp(mf::skew_part(generator)).leftCols(r);
  return mf::transposed_times(space, mf::times(turned, mf::skew_exp((1 - 2 * beta) * a)));
}

// Completes orthonormal columns to the rotation that is nearest to the identity.
inline Matrix complete(const Matrix& columns) {
  const Index r = columns.cols();
  const Index q = columns.rows() - r;
  Matrix rows = Matrix::Identity(r + q, r + q);
  rows.topRows(r) = columns.transpose();
  mf::orthonormalise_rows(rows, r);
  if (mf::determinant(rows) < 0) {
    if (q == 0) {
      throw mf::bad_input("expected square frames with one sign of determinant, found both: ",
                          "no path joins them");
    }
    rows.row(r) *= -1;
  }
  if (q > 0) {
    mf::Svd corner(rows.bottomRightCorner(q, q));
    corner.orient();
    rows.bottomRows(q) = mf::transposed_times(corner.orthogonal(), rows.bottomRows(q));
  }
  return rows.transpose();
}

// Finds (A; B) from the coordinates (X Q)^T Y. The last columns of their completion G are free, and
// are turned until log(G diag(exp((2 beta - 1) A), I)) has the form of the matrix above.
class Shooting {
 public:
  Shooting(double beta, const Matrix& target)
      : beta_(beta),
        r_(target.cols()),
        q_(target.rows() - r_),
        target_(target),
        rotation_(complete(target)),
        a_(mf::skew_part(target.topRows(r_))) {}

  std::optional<Matrix> solve(int most_steps) {
    if (q_ == 0) return mf::rotation_log(rotation_);
    if (twisted()) a_ = mf::rotation_log(rotation_).topLeftCorner(r_, r_);
    double pace = 1;
    Matrix last_residual;
    for (int step = 0; step < most_steps; ++step) {
      if (twisted()) rotation_.leftCols(r_) = mf::times(target_, mf::skew_exp(a_));
      const Matrix log = mf::rotation_log(rotation_);
      Matrix residual = Matrix::Zero(r_ + q_, r_ + q_);
      residual.bottomRightCorner(q_, q_) = -log.bottomRightCorner(q_, q_);
      if (twisted()) residual.topLeftCorner(r_, r_) = log.topLeftCorner(r_, r_) - 2 * a_;
      if (residual.norm() <= 16 * mf::epsilon * static_cast<double>(r_) * (1 + log.norm())) {
        Matrix coordinates = log.leftCols(r_);
        coordinates.topRows(r_) /= 2 * beta_;
        return coordinates;
      }
      if (step > 0) pace = next_pace(pace, last_residual, residual);
      a_ += pace * residual.topLeftCorner(r_, r_);
      const Matrix turn = mf::skew_exp(pace * residual.bottomRightCorner(q_, q_));
      rotation_.rightCols(q_) = mf::times(rotation_.rightCols(q_), turn);
      last_residual = std::move(residual);
    }
    return std::nullopt;
  }

 private:
  // The embedded metric, where the factor exp((2 beta - 1) A) is exp A and not I.
  bool twisted() const { return beta_ == 1; }

  // Barzilai and Borwein's step from the last change of the residual, but no long way at once.
  static double next_pace(double pace, const Matrix& before, const Matrix& now) {
    const Matrix change = before - now;
    const double secant = pace * before.cwiseProduct(change).sum() / change.squaredNorm();
    return std::min(secant > 0 ? std::clamp(secant, 0.1, 1e3) : 2 * pace, 0.5 / now.norm());
  }

  double beta_;
  Index r_;
  Index q_;
  Matrix target_;
  Matrix rotation_;
  Matrix a_;
};

}  // namespace stiefel
