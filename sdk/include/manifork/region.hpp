// The result's "uncertainty": a Gaussian law about the estimate, and its ball.
#pragma once

#include "manifork/context.hpp"
#include "manifork/gaussian.hpp"
#include "manifork/gaussian_ball.hpp"

namespace mf {

inline double job_level(const Context& context) {
  return context.job().has("uncertainty/level") ? context.job().number("uncertainty/level") : 0.95;
}

struct Region {
  double level;
  Matrix covariance;  // In the basis; or one column, of variances, which needs none.
  Matrix basis = {};  // Orthonormal tangent vectors, one a row. Empty for the axes.

  // Calls put(key, shape, values) for each array of the result, and put(key, value) for a number.
  template <class Put>
  void describe(Put put) const {
    const Index side = covariance.rows();
    const bool full = covariance.cols() == side;
    put("level", level);
    put("radius", ball_radius(full ? Spectrum(covariance).values : flatten(covariance), level));
    if (on_axes()) {
      const Vector variances = Gaussian{{}, covariance}.variances();
      put("variance", Shape(side), variances.data());
    }
    if (!full) return;
    const Matrix tangents = basis.size() > 0 ? basis : Matrix(Matrix::Identity(side, side));
    put("covariance", Shape(side, side), covariance.data());
    put("basis", Shape(side, tangents.cols()), tangents.data());
  }

  void report(const Context& context) const {
    describe([&](const char* key, const auto&... value) {
      context.report(text("/uncertainty/", key).c_str(), value...);
    });
  }

 private:
  bool on_axes() const { return basis.rows() == basis.cols() && basis.isIdentity(0); }
};

}  // namespace mf
