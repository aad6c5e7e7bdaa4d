// The picture for the report.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernel.hpp"
#include "manifork/column_summary.hpp"
#include "manifork/figure.hpp"

namespace kde {

inline void draw_curve(mf::Figure& figure, const Vector& places, const Vector& density) {
  std::vector<Index> order(places.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return places[i]; });
  // A line through a few places would suggest values between them.
  if (places.size() < 20) {
    figure.marks("", places, density);
  } else {
    figure.band("", places(order), Vector::Zero(places.size()), density(order))
        .line("", places(order), density(order));
  }
}

// `side` is the grid's number of points on each axis, or 0 if the points were listed.
inline void draw_density(const mf::Context& context, const mf::Batch& points, const Vector& density,
                         Index side) {
  const auto name = [&](Index column) { return mf::column_name(context, column, "x"); };
  if (points.cols() == 1) {
    mf::Figure figure(context, "density", "The density", name(0), "density");
    draw_curve(figure, points.col(0), density);
  } else if (side == 0) {
    mf::Figure(context, "density", "The density", "point, in the order given", "density")
        .marks("", mf::ordinals(density.size()), density);
  } else {
    // The last axis varies fastest, so each cell of the first two is one run of the values.
    const Index run = density.size() / (side * side);
    const Vector cells = mf::BatchView(density.data(), side * side, run).rowwise().sum();
    mf::Figure(context, "density", "The density", name(0), name(1))
        .caption(run > 1 ? "A stronger shade is denser. The other columns are summed out."
                         : "A stronger shade is denser.")
        .cells("", points(Eigen::seqN(0, side, side * run), 0),
               points(Eigen::seqN(0, side, run), 1), cells);
  }
}

}  // namespace kde
