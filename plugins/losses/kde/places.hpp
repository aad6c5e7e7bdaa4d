// The points at which the density is estimated.
#pragma once

#include <array>

#include "kernel.hpp"
#include "manifork/survey.hpp"

namespace kde {

inline mf::Batch listed_points(const mf::Context& context, Index width) {
  mf::Batch points(context.length("at"), width);
  for (Index i = 0; i < points.rows(); ++i) {
    const std::string key = mf::text("at/", i);
    const Vector point =
        context.is_list(key) ? context.numbers(key) : Vector::Constant(1, context.number(key));
    if (point.size() != width) {
      throw mf::bad_input("loss.at[", i, "]: expected a point with a number for each of the ",
                          width, " columns, found ", point.size());
    }
    points.row(i) = point;
  }
  return points;
}

// Points on each axis, or 0 if there are too many columns for a grid that nobody asked for.
inline Index grid_size(const mf::Context& context, Index width) {
  constexpr std::array<Index, 4> defaults{512, 64, 16, 8};
  constexpr double most_points = 1e6;
  if (!context.has("grid")) return width <= std::ssize(defaults) ? defaults[width - 1] : 0;
  const Index size = context.integer("grid");
  if (std::pow(size, width) > most_points) {
    throw mf::bad_input("loss.grid: expected at most ", most_points, " points in all, found ", size,
                        " on each of ", width, " axes");
  }
  return size;
}

// A row for each axis, which reaches 3 bandwidths past the data, far outliers aside.
inline mf::Batch grid_ticks(const mf::Survey& survey, const Vector& bandwidth, Index size) {
  mf::Batch ticks(survey.width(), size);
  for (Index j = 0; j < survey.width(); ++j) {
    const mf::Extent& extent = survey.extent(j);
    const double low = std::max(extent.least, extent.low - 8 * extent.scale) - 3 * bandwidth[j];
    const double high =
        std::min(extent.greatest, extent.high + 8 * extent.scale) + 3 * bandwidth[j];
    for (Index k = 0; k < size; ++k) {
      ticks(j, k) = low + (high - low) * static_cast<double>(k) / static_cast<double>(size - 1);
    }
  }
  return ticks;
}

// The last axis varies fastest.
inline mf::Batch grid_points(const mf::Batch& ticks) {
  mf::Batch points(std::llround(std::pow(ticks.cols(), ticks.rows())), ticks.rows());
  Index repeats = points.rows();
  for (Index j = 0; j < ticks.rows(); ++j) {
    repeats /= ticks.cols();
    for (Index i = 0; i < points.rows(); ++i) points(i, j) = ticks(j, i / repeats % ticks.cols());
  }
  return points;
}

}  // namespace kde
