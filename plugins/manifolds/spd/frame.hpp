// The three metrics in one form.
//
// At a point X, each metric has a matrix B that makes B X B^T = diag(b), and a function f. The log
// of Y has the coordinates S = f(B Y B^T) - f(b), and its squared length is sum_ij w_ij S_ij^2.
// With X = L L^T = U^T diag(l) U, and apart from a scale that keeps the numbers near 1:
//
//                  B                 b      f      w_ij
//   affine         L^-1              1      log    1
//   log-Euclidean  U                 l      log    1
//   Bures          diag(l)^(1/2) U   l^2    sqrt   (1 / l_i + 1 / l_j) / 2
#pragma once

#include <memory>

#include "manifork/decompositions.hpp"
#include "manifork/log_sum.hpp"

namespace spd {

using mf::Index;
using mf::Matrix;
using mf::MatrixView;
using mf::Vector;

enum class Metric { affine, log_euclidean, bures };

inline Matrix root_of(const MatrixView& point) {
  auto lower = mf::cholesky(point);
  if (!lower) throw mf::out_of_domain("the matrix is not positive definite");
  return *std::move(lower);
}

struct Frame {
  Metric metric;
  Matrix point;
  Matrix forward;   // B
  Matrix backward;  // B^-1
  Matrix axes;      // U; the affine metric has none.
  Vector diagonal;  // b
  Vector image;     // f(b)
  Matrix weights;
  Matrix slopes;  // The derivative of f(B X B^T) multiplies B V B^T by these, entry by entry.
  double least_root = 0;  // sqrt(min l), where there is a U.

  Frame(Metric kind, const MatrixView& x)
      : metric(kind),
        point(x),
        backward(root_of(x)),
        diagonal(Vector::Ones(x.rows())),
        weights(Matrix::Ones(x.rows(), x.rows())) {
    if (metric == Metric::affine) {
      forward = mf::invert_lower(backward);
    } else {
      use_eigenvectors();
    }
    image = diagonal.unaryExpr([&](double b) { return function(b); });
    slopes = divided_differences(diagonal);
  }

  // A solver asks about one point many times in a row, so each thread keeps its last frame.
  static std::shared_ptr<const Frame> at(Metric kind, const MatrixView& x) {
    thread_local std::shared_ptr<const Frame> last;
    if (!last || last->metric != kind || last->point.size() != x.size() || last->point != x) {
      last = std::make_shared<const Frame>(kind, x);
    }
    return last;
  }

  double function(double value) const {
    return metric == Metric::bures ? std::sqrt(value) : std::log(value);
  }

  Matrix coordinates(const MatrixView& tangent) const {
    return mf::congruence(forward, tangent).cwiseProduct(slopes);
  }

  Matrix tangent(const Matrix& s) const {
    return mf::congruence(backward, s.cwiseQuotient(slopes));
  }

  // |X^(-1/2) V X^(-1/2)|
  double relative_size(const MatrixView& tangent) const {
    const Matrix whiten = mf::scale_rows(diagonal.cwiseSqrt().cwiseInverse(), forward);
    return mf::congruence(whiten, tangent).norm();
  }

  double inner(const Matrix& s, const Matrix& t) const {
    return weights.cwiseProduct(s).cwiseProduct(t).sum();
  }

  // B Y B^T, through its root so that its small eigenvalues keep their digits.
  mf::Spectrum spectrum_of(const MatrixView& y) const {
    const mf::Svd root(mf::times(forward, root_of(y)));
    return {root.left, root.values.cwiseAbs2()};
  }

  Matrix log(const MatrixView& y) const {
    const mf::Spectrum spectrum = spectrum_of(y);
    Matrix s = spectrum.map([&](double value) { return function(value); });
    s.diagonal() -= image;
    if (inner(s, s) > 0.01 * squared_unit()) return s;
    // That difference cancels nearby. For M = V^T diag(m) V, the same is exactly
    // V^T (V (M - diag b) times (f(m_i) - f(b_j)) / (m_i - b_j), entry by entry).
    const Matrix gap = mf::times(spectrum.vectors, mf::congruence(forward, y - point));
    return mf::symmetric_part(mf::transposed_times(
        spectrum.vectors, gap.cwiseProduct(divided_differences(spectrum.values))));
  }

  Matrix exp(Matrix s) const {
    s.diagonal() += image;
    const mf::Spectrum spectrum(std::move(s));
    if (metric == Metric::bures && !(spectrum.values.minCoeff() > 0)) {
      throw mf::out_of_domain("the Bures geodesic ends at a singular matrix");
    }
    return mf::congruence(backward, spectrum.map([&](double value) {
      return metric == Metric::bures ? value * value : std::exp(value);
    }));
  }

  // The squared distance over which X changes by about its own size.
  double squared_unit() const { return metric == Metric::bures ? point.trace() : 1; }

  // From a log's squared length and the trace of its coordinates.
  template <class Real>
  mf::LogTermOf<Real> describe(const Real& square, const Real& trace) const {
    using mf::choose;
    using std::abs;
    using std::sqrt;
    const Real distance = sqrt(square);
    if (metric == Metric::bures) {
      // The Hessian is at least 1 less d^2 / (2 s), where s is the least singular value of
      // L_X^T L_Y; far away that says nothing.
      const Real ratio = distance / least_root;
      return {distance, 1,
              choose(ratio < 0.7, 1 - ratio * ratio / (2 - 2 * ratio), Real(mf::unknown))};
    }
    if (metric == Metric::log_euclidean || point.rows() == 1) return {distance, 1, 1};
    // The Hessian has the eigenvalue 1 n times, and t coth t for half the gap t of each two of the
    // log's eigenvalues. That is near sqrt(1 + 2 t^2 / 3), and traces give the mean of t^2.
    const auto n = static_cast<double>(point.rows());
    const Real across = sqrt(1 + abs(n * square - trace * trace) * (1 / (3 * n * (n - 1))));
    return {distance, (2 + (n - 1) * across) * (1 / (n + 1)), 1};
  }

 private:
  void use_eigenvectors() {
    const mf::Svd root(backward);
    const double unit = root.values[0];
    const Vector relative = root.values / unit;
    const Vector stretch = metric == Metric::bures ? relative : Vector(Vector::Ones(point.rows()));
    axes = root.left;
    least_root = root.values.minCoeff();
    forward = mf::scale_rows(stretch / unit, axes);
    backward = mf::scale_rows(unit * stretch.cwiseInverse(), axes).transpose();
    diagonal = stretch.cwiseProduct(relative).cwiseAbs2();
    if (metric != Metric::bures) return;
    weights = mf::scale_rows((unit * relative.cwiseInverse()).cwiseAbs2(), weights);
    weights = mf::symmetric_part(weights);
  }

  // (f(m_i) - f(b_j)) / (m_i - b_j), and f' where the two meet.
  Matrix divided_differences(const Vector& m) const {
    Matrix quotients(m.size(), m.size());
    for (Index i = 0; i < m.size(); ++i) {
      for (Index j = 0; j < m.size(); ++j) {
        const double low = std::min(m[i], diagonal[j]);
        const double high = std::max(m[i], diagonal[j]);
        if (metric == Metric::bures) {
          quotients(i, j) = 1 / (std::sqrt(low) + std::sqrt(high));
        } else {
          quotients(i, j) = high > low ? std::log1p((high - low) / low) / (high - low) : 1 / low;
        }
      }
    }
    return quotients;
  }
};

}  // namespace spd
