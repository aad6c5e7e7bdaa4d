// Checks and logs for a run of matrices at once.
#pragma once

#include "layout.hpp"
#include "manifork/lanes/matrix_logs.hpp"

namespace spd {

namespace lanes = mf::lanes;
using lanes::Pack;

// Tells which were symmetric enough.
template <class Side>
lanes::Mask symmetrise(Pack* points, Side n) {
  const auto y = lanes::entries(points, n);
  lanes::Mask symmetric = y(0, 0) > 0;
  lanes::for_each_lower(n, [&](Index i, Index j) {
    if (i == j) return;
    const Pack gap = y(j, i) - y(i, j);
    symmetric = symmetric && gap * gap < asymmetry_allowed * asymmetry_allowed * y(i, i) * y(j, j);
    const Pack mean = y(i, j) + 0.5 * gap;
    y(i, j) = mean;
    y(j, i) = mean;
  });
  return symmetric;
}

// By Y = L D L^T, with L below the diagonal of a scratch matrix, L D above it and 1 / D on it.
template <class Side>
lanes::Mask pivots_are_clear(const Pack* points, Side n) {
  const auto y = lanes::entries(points, n);
  lanes::Square<Side> scratch(n);
  const auto factors = scratch.view();
  lanes::Mask clear = y(0, 0) > 0;
  lanes::for_each_lower(n, [&](Index i, Index j) {
    Pack rest = y(i, j);
    lanes::repeat_through(n, j - 1,
                          [&](Index k) { rest = neg_mul_add(factors(k, i), factors(j, k), rest); });
    if (j < i) {
      factors(j, i) = rest;
      factors(i, j) = rest * factors(j, j);
    } else {
      clear = clear && rest > doubtful_pivot * y(i, i);
      factors(i, i) = 1 / rest;
    }
  });
  return clear;
}

// Which of the doubtful matrices their eigenvalues show to be definite.
[[gnu::noinline]] inline lanes::Mask definite_after_all(const Pack* points, Index n,
                                                        const lanes::Mask& doubtful) {
  Pack verdicts = 1;
  lanes::for_each_lane(doubtful, [&](Index lane) {
    Matrix y(n, n);
    for (Index k = 0; k < n * n; ++k) y.data()[k] = points[k].get(lane);
    if (!definite(y)) verdicts.set(lane, 0);
  });
  return verdicts > 0;
}

// Makes the matrices exactly symmetric, and tells which are points.
template <class Side>
[[gnu::flatten, gnu::noinline]] lanes::Mask check_in_lanes(Pack* points, Side n) {
  const lanes::Mask symmetric = symmetrise(points, n);
  const lanes::Mask doubtful = symmetric && !pivots_are_clear(points, n);
  return any(doubtful) ? symmetric && definite_after_all(points, n, doubtful) : symmetric;
}

// B Y B^T, for a symmetric Y.
template <class Side>
lanes::Square<Side> congruences(const Matrix& by, const Pack* points, Side n) {
  const auto b = lanes::entries(by.data(), n);
  const auto half = lanes::product(n, b, lanes::transposed(lanes::entries(points, n)));
  return lanes::symmetric_product(n, n, b, transposed(half));
}

// As Frame::tangent, in place.
template <class Side>
void to_tangents(const Frame& frame, Pack* coordinates, Side n) {
  for (Index k = 0; k < n * n; ++k) coordinates[k] = coordinates[k] * (1 / frame.slopes.data()[k]);
  std::copy_n(congruences(frame.backward, coordinates, n).data(), n * n, coordinates);
}

// How many nodes of the quadrature cost about as much as eigenvectors do.
inline Index nodes_worth_eigenvectors(Index side) {
  if (side <= 2 || side > 24) return 0;
  if (side == 3) return 40;
  return side <= 8 ? 24 : 10;
}

// f(M). It takes from `suited` the lanes in which M is ill-conditioned.
template <class Side>
lanes::Square<Side> images(Metric metric, lanes::Square<Side> matrices, lanes::Mask& suited) {
  const Side n = matrices.side();
  if (const Index affordable = nodes_worth_eigenvectors(n);
      metric != Metric::bures && affordable > 0) {
    if (auto logs = positive_logs(matrices, affordable)) return *std::move(logs);
  }
  lanes::Spectra<Side> spectra(std::move(matrices));
  Pack* values = spectra.values();
  Pack least = values[0];
  Pack greatest = values[0];
  lanes::repeat(n, [&](Index k) {
    least = min(least, values[k]);
    greatest = max(greatest, values[k]);
    values[k] = metric == Metric::bures ? sqrt(values[k]) : log(values[k]);
  });
  // A log takes the error of the least eigenvalue in full, and a root far less of it.
  const double resolved = metric == Metric::bures ? 1e-8 : 1e-5;
  suited = suited && least > resolved * greatest && least > 1e-290;
  return spectra.assemble();
}

// Replaces the matrices by the frame's coordinates of their logs. Those that are ill-conditioned
// or very near the base point are left for Frame::log.
template <class Side>
[[gnu::flatten, gnu::noinline]] mf::LogTermOf<Pack> logs_in_lanes(const Frame& frame, Pack* points,
                                                                  Side n) {
  lanes::Mask suited = check_in_lanes(points, n);
  const auto image = images(frame.metric, congruences(frame.forward, points, n), suited);
  const auto weights = lanes::entries(frame.weights.data(), n);
  const auto s = lanes::entries(points, n);
  Pack square = 0;
  Pack trace = 0;
  lanes::for_each_lower(n, [&, f = image.view()](Index i, Index j) {
    const Pack entry = i == j ? f(i, j) - frame.image[i] : f(i, j);
    square += (i == j ? 1 : 2) * weights(i, j) * entry * entry;
    if (i == j) trace += entry;
    s(i, j) = entry;
    s(j, i) = entry;
  });
  suited = suited && square > 1e-8 * frame.squared_unit();
  return frame.describe(choose(suited, square, mf::unknown), trace);
}

}  // namespace spd
