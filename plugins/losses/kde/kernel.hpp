// The Gaussian-based kernel of order r = 2k: K = sum_{s<k} c_s phi^(2s), c_s = (-1/2)^s / s!.
#pragma once

#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "manifork/arrays.hpp"

namespace kde {

using mf::Index;
using mf::Vector;

// The derivative of even order of the N(0, sd^2) density, by Hermite's recurrence.
inline double normal_derivative(Index order, double x, double sd = 1) {
  const double u = x / sd;
  double before = 0;
  double hermite = 1 / (sd * std::sqrt(2 * std::numbers::pi));
  for (Index n = 0; n < order; ++n) {
    before = std::exchange(hermite, (u * hermite - static_cast<double>(n) * before / sd) / sd);
  }
  return hermite * std::exp(-u * u / 2);
}

// psi_s = the integral of f^(s) f, for the standard normal f.
inline double normal_functional(Index order) {
  return normal_derivative(order, 0, std::numbers::sqrt2);
}

class Kernel {
 public:
  explicit Kernel(Index order) : terms_(order / 2) {}

  Index order() const { return 2 * terms_; }

  // c_s
  static double coefficient(Index s) {
    double c = 1;
    for (Index i = 1; i <= s; ++i) c *= -0.5 / static_cast<double>(i);
    return c;
  }

  double at(double u) const {
    double total = 0;
    for (Index s = 0; s < terms_; ++s) total += coefficient(s) * normal_derivative(2 * s, u);
    return total;
  }

  // (K * K)(u)
  double convolved(double u) const {
    double total = 0;
    for (Index s = 0; s < terms_; ++s) {
      for (Index t = 0; t < terms_; ++t) {
        total += coefficient(s) * coefficient(t) *
                 normal_derivative(2 * (s + t), u, std::numbers::sqrt2);
      }
    }
    return total;
  }

  // The p with K(u) = sum_i p_i u^2i exp(-u^2 / 2).
  std::vector<double> polynomial() const {
    std::vector<double> p(terms_, 0.0);
    for (Index s = 0; s < terms_; ++s) {
      double term = coefficient(s) * normal_derivative(2 * s, 0);
      for (Index i = 0; i <= s; ++i) {
        p[i] += term;
        term *= -static_cast<double>(s - i) / static_cast<double>((i + 1) * (2 * i + 1));
      }
    }
    return p;
  }

  // n^(-1 / (2r + d))
  double rate(double count, Index dimension) const {
    return std::pow(count, -1 / static_cast<double>(2 * order() + dimension));
  }

  // The h that minimises, for standard normal data in d dimensions, the asymptotic MISE
  //   R(K)^d / (n h^d) + c_k^2 h^2r psi_0^d (d psi_2r / psi_0 + d (d - 1) (psi_r / psi_0)^2).
  double normal_bandwidth(double count, Index dimension) const {
    const auto d = static_cast<double>(dimension);
    const auto r = static_cast<double>(order());
    const double psi_0 = normal_functional(0);
    const double roughness = normal_functional(2 * order()) / psi_0 +
                             (d - 1) * std::pow(normal_functional(order()) / psi_0, 2);
    const double bias = 2 * r * std::pow(coefficient(terms_), 2) * roughness;
    return std::pow(convolved(0) / psi_0, d / (2 * r + d)) * rate(count * bias, dimension);
  }

 private:
  Index terms_;
};

}  // namespace kde
