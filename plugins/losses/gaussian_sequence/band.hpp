// The function sum_i theta_i phi_i on [0, 1] and its bands, in the Fourier basis
// 1, sqrt 2 cos 2 pi x, sqrt 2 sin 2 pi x, sqrt 2 cos 4 pi x, ...
#pragma once

#include <complex>
#include <numbers>
#include <string>
#include <vector>

#include "manifork/host.hpp"
#include "model.hpp"

namespace sequence {

// The value of a function with independent Gaussian coefficients at one point.
struct Pointwise {
  double mean;
  double sd;
  double roughness;  // The standard deviation of the slope of (f - mean) / sd.
};

inline Pointwise at_point(const Array& means, const Array& variances, double x) {
  const std::complex turn = std::polar(1.0, 2 * std::numbers::pi * x);
  std::complex wave(std::numbers::sqrt2, 0.0);
  double mean = means[0];
  double variance = variances[0];
  double covariance = 0;
  double slope_variance = 0;
  for (Index i = 1; i < means.size(); ++i) {
    const bool cosine = i % 2 == 1;
    if (cosine) wave *= turn;
    const double value = cosine ? wave.real() : wave.imag();
    const double slope =
        std::numbers::pi * static_cast<double>(i + i % 2) * (cosine ? -wave.imag() : wave.real());
    mean += means[i] * value;
    variance += variances[i] * value * value;
    covariance += variances[i] * value * slope;
    slope_variance += variances[i] * slope * slope;
  }
  const double squared_roughness = slope_variance / variance - std::pow(covariance / variance, 2);
  return {mean, std::sqrt(variance), std::sqrt(std::max(squared_roughness, 0.0))};
}

// The u for which |f - mean| <= u sd everywhere, with at least that probability. By Rice's formula
// it fails with at most P(|Z| > u) + exp(-u^2 / 2) length / pi, where the length is the integral of
// the roughness. A length of 0 gives the quantile for one point.
inline double band_factor(double length, double level) {
  double low = 0;
  double high = 40;
  for (int step = 0; step < 60; ++step) {
    const double u = (low + high) / 2;
    const double missed =
        std::erfc(u / std::numbers::sqrt2) + std::exp(-u * u / 2) * length / std::numbers::pi;
    (missed > 1 - level ? low : high) = u;
  }
  return high;
}

inline const std::vector<std::string>& band_columns() {
  static const std::vector<std::string> names{"x",     "mean",       "lower",
                                              "upper", "band_lower", "band_upper"};
  return names;
}

// A row for each point of the grid: the pointwise interval, then the simultaneous band.
inline mf::Batch bands(const Array& means, const Array& variances, Index points, double level,
                       double blow_up) {
  constexpr int nodes = 64;
  double length = 0;
  for (int k = 0; k < nodes; ++k) {
    length += at_point(means, variances, (k + 0.382) / nodes).roughness / nodes;
  }
  const double narrow = blow_up * band_factor(0, level);
  const double wide = blow_up * band_factor(length, level);
  mf::Batch table(points, 6);
  mf::parallel_for(points, [&](Index k) {
    const double x = static_cast<double>(k) / static_cast<double>(std::max<Index>(points - 1, 1));
    const Pointwise f = at_point(means, variances, x);
    table.row(k) << x, f.mean, f.mean - narrow * f.sd, f.mean + narrow * f.sd, f.mean - wide * f.sd,
        f.mean + wide * f.sd;
  });
  return table;
}

}  // namespace sequence
