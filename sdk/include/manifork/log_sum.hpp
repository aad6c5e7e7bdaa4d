// add_logs and add_chords for a manifold that works on one point at a time.
#pragma once

#include <algorithm>
#include <array>

#include "manifork/export/manifold.hpp"

namespace mf {

// What the log of a point tells besides itself. The curvatures are those of mf_curvature.
template <class Real>
struct LogTermOf {
  Real distance;
  Real mean_curvature;
  Real least_curvature;
};

using LogTerm = LogTermOf<double>;

// log_of(point, VectorSpan log) writes the log, in any coordinates as long as `sum`, and returns
// its LogTerm.
template <class LogOf>
mf_curvature sum_logs(BatchView points, const Weigh& weigh, VectorSpan sum, LogOf log_of) {
  constexpr Index longest_run = 64;
  const Index width = sum.size();
  const Index run = std::clamp<Index>(2048 / width, 1, longest_run);
  Batch logs(run, width);
  std::array<LogTerm, longest_run> terms;
  std::array<double, longest_run> distances;
  std::array<double, longest_run> coefficients;
  mf_curvature total{0, 0};
  for (Index first = 0; first < points.rows(); first += run) {
    const Index count = std::min(run, points.rows() - first);
    for (Index i = 0; i < count; ++i) {
      terms[i] = at_row(first + i, [&] {
        return log_of(row_of(points, first + i), VectorSpan(&logs(i, 0), width));
      });
      distances[i] = terms[i].distance;
    }
    weigh(first, count, distances.data(), coefficients.data());
    for (Index i = 0; i < count; ++i) {
      sum += coefficients[i] * row_of(as_batch(logs), i);
      total.mean += coefficients[i] * terms[i].mean_curvature;
      total.least += coefficients[i] * terms[i].least_curvature;
    }
  }
  return total;
}

}  // namespace mf
