// The ball about its mean that holds a given part of a Gaussian.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <utility>

#include "manifork/arrays.hpp"

namespace mf {
namespace detail {

struct Tail {
  double probability;
  double density;
};

// sum_i log(1 - 2 v_i s). Factors are multiplied for as long as the argument cannot wrap around.
inline std::complex<double> log_of_product(const Eigen::ArrayXd& v, std::complex<double> s) {
  std::complex<double> sum = 0;
  std::complex<double> product = 1;
  for (const double variance : v) {
    const std::complex factor = 1.0 - 2 * variance * s;
    if (!(factor.real() > 0 && product.real() > 1e-100 && std::norm(product) < 1e200)) {
      sum += std::log(std::exchange(product, 1));
    }
    product *= factor;
  }
  return sum + std::log(product);
}

// Of Q = sum_i v_i Z_i^2 at x, where the largest v_i is 1. With M(s) = prod_i (1 - 2 v_i s)^(-1/2),
// P(Q > x) is the integral of M(s) exp(-s x) / (2 pi i s) up any path between 0 and 1/2. Along a
// hyperbola through the saddle point it neither oscillates nor lingers, so trapezoids give 1e-12.
inline Tail quadratic_form_tail(const Eigen::ArrayXd& v, double x) {
  double low = 0;
  double high = 0.5;
  for (int step = 0; step < 30; ++step) {
    const double s = (low + high) / 2;
    ((v / (1 - 2 * s * v)).sum() - 1 / s > x ? high : low) = s;
  }
  const double saddle = (low + high) / 2;
  const double width =
      1 / std::sqrt(2 * (v / (1 - 2 * saddle * v)).square().sum() + 1 / (saddle * saddle));

  constexpr double spacing = 0.08;
  Tail tail{0, 0};
  for (int node = 0; node < 1000; ++node) {
    const double t = spacing * node;
    const std::complex s(saddle + width * (std::cosh(t) - 1) / 2, width * std::sinh(t));
    const std::complex exponent = -s * x - log_of_product(v, s) / 2.0;
    const std::complex term = std::exp(exponent) * std::complex(std::sinh(t) / 2, std::cosh(t)) *
                              (width * spacing / std::numbers::pi / (node == 0 ? 2 : 1));
    tail.probability += (term / s).imag();
    tail.density += term.imag();
    if (std::abs(term / s) < 1e-15 * tail.probability) break;
  }
  return tail;
}

}  // namespace detail

// The r with P(sum_i v_i Z_i^2 <= r^2) = level, for the eigenvalues v_i of the covariance.
inline double ball_radius(const Vector& variances, double level) {
  const double largest = variances.maxCoeff();
  if (!(largest > 0)) return 0;
  const Eigen::ArrayXd v = variances.array().max(0) / largest;
  // Newton's method on the logarithm of the tail, which is nearly straight, inside a bracket.
  double low = 0;
  double high = infinity;
  double x = v.sum() + std::sqrt(2 * v.square().sum());
  for (int step = 0; step < 100; ++step) {
    const detail::Tail tail = detail::quadratic_form_tail(v, x);
    const double excess = std::log(tail.probability) - std::log1p(-level);
    (excess > 0 ? low : high) = x;
    const double move = excess * tail.probability / tail.density;
    const bool done = std::abs(excess) < 1e-7 * level;
    x += move;
    if (done) break;
    if (!(x > low && x < high)) x = high < infinity ? (low + high) / 2 : 2 * low;
  }
  return std::sqrt(largest * x);
}

}  // namespace mf
