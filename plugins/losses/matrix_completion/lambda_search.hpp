// Chooses the penalty by the error on held-out ratings.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>

namespace completion {

// Walks from `first` in steps of log lambda, upwards and else downwards, while error(lambda) falls;
// then takes the vertex of the parabola through the best and its two neighbours.
template <class Error>
double search_lambda(double first, double least, double most, Error error) {
  constexpr double step = 0.5;
  constexpr double worthwhile = 1e-4;  // Of the error.
  std::map<double, double> errors;
  const auto try_at = [&](double place) { return errors[place] = error(std::exp(place)); };
  double best = std::log(first);
  try_at(best);
  for (const double direction : {1.0, -1.0}) {
    bool moved = false;
    for (double stride = step;;) {
      const double next = std::clamp(best + direction * stride, std::log(least), std::log(most));
      if (next == best) break;
      const double gain = 1 - try_at(next) / errors[best];
      if (!(gain > 0)) break;
      best = next;
      moved = true;
      if (gain < worthwhile) return std::exp(best);
      if (gain > 0.1) stride *= 1.5;  // Nearly exact data want a very small penalty.
    }
    if (moved) break;
  }
  const auto middle = errors.find(best);
  if (middle == errors.begin() || std::next(middle) == errors.end()) return std::exp(best);
  const auto slope = [](auto from) {
    return (std::next(from)->second - from->second) / (std::next(from)->first - from->first);
  };
  const double before = slope(std::prev(middle));
  const double after = slope(middle);
  if (!(after > before)) return std::exp(best);
  const double left = (std::prev(middle)->first + best) / 2;
  const double right = (std::next(middle)->first + best) / 2;
  return std::exp(left + (right - left) * before / (before - after));
}

}  // namespace completion
