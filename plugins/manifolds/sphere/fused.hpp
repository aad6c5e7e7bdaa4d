// The sphere's passes over data. Each reads a row from memory once, and checks it on the way.
//
// Rows that the vector formulas do not suit (invalid, of extreme length, or at the antipode) are
// handed to the sphere's own one-row methods.
#pragma once

#include <vector>

#include "manifork/export/manifold.hpp"
#include "manifork/tiles.hpp"

namespace sphere::fused {

using mf::Index;
using namespace mf::simd;

struct Range {
  double low;
  double high;

  auto excludes(Lanes values) const {
    return hn::Not(hn::And(values >= all(low), values <= all(high)));
  }
};

// Lists the rows of one vector, from `row` on, that are marked and exist.
template <class Mask>
void note_rows(Mask marked, Index row, Index count, std::vector<Index>& rows) {
  if (hn::AllFalse(tag, marked)) return;
  std::array<double, lane_count> flags{};
  store(hn::IfThenElseZero(marked, all(1)), flags.data());
  for (Index k = 0; k < lane_count && row + k < count; ++k) {
    if (flags[k] != 0) rows.push_back(row + k);
  }
}

// sum += sum_i w_i y_i / |y_i|
template <class Sphere>
void add_directions(const Sphere& sphere, mf::BatchView points, const double* weights,
                    mf::VectorSpan sum) {
  const Range plain = sphere.plain_squared_lengths();
  PerRow factor{};
  std::vector<Index> awkward;
  for_each_tile(points, [&](const Tile& tile, Index first, Index count) {
    tile.squared_lengths(factor);
    for (Index i = 0; i < count; i += lane_count) {
      const Lanes squared = load(&factor[i]);
      note_rows(plain.excludes(squared), first + i, first + count, awkward);
      store(hn::IfThenZeroElse(plain.excludes(squared), all(1) / hn::Sqrt(squared)), &factor[i]);
    }
    if (weights != nullptr) {
      for (Index i = 0; i < count; ++i) factor[i] *= weights[first + i];
    }
    tile.add(factor, sum.data());
  });
  for (const Index i : awkward) {
    const mf::Vector y = mf::at_row(i, [&] { return sphere.direction(mf::row_of(points, i)); });
    sum += (weights != nullptr ? weights[i] : 1) * y;
  }
}

// With y = a x + (a tangent of length s), the angle is t = atan2(s, a) and log y is the tangent
// part of (t / s) y. The Hessian of t^2 / 2 has the eigenvalue 1 towards y, and t cot t = a t / s
// in every other direction.
template <class Sphere>
mf_curvature add_logs(const Sphere& sphere, mf::VectorView x, mf::BatchView points,
                      const mf::Weigh& weigh, mf::VectorSpan sum) {
  const Range plain = sphere.plain_squared_lengths();
  mf::Vector ambient = mf::Vector::Zero(x.size());
  Lanes radial = all(0);
  Lanes sideways = all(0);
  double awkward_sideways = 0;
  PerRow along{};
  PerRow stretch{};
  PerRow distance{};
  PerRow coefficient{};
  std::vector<Index> awkward;
  for_each_tile(points, [&](const Tile& tile, Index first, Index count) {
    tile.split(x.data(), along, stretch);
    awkward.clear();
    for (Index i = 0; i < count; i += lane_count) {
      const Lanes a = load(&along[i]);
      const Lanes squared_across = load(&stretch[i]);
      const auto antipodal = hn::And(a < all(0), squared_across < all(1e-12) * a * a);
      const auto unsuited = hn::Or(antipodal, plain.excludes(hn::MulAdd(a, a, squared_across)));
      note_rows(unsuited, i, count, awkward);
      // The floor makes t / s tend to 1 / a where y is x.
      const Lanes s = hn::Max(hn::Sqrt(squared_across), all(1e-100) * a);
      const Lanes t = angle(s, a);
      store(hn::IfThenElseZero(squared_across > all(0), t), &distance[i]);
      store(hn::IfThenZeroElse(unsuited, t / s), &stretch[i]);
      store(hn::IfThenZeroElse(unsuited, a), &along[i]);
    }
    for (const Index i : awkward) {
      distance[i] =
          mf::at_row(first + i, [&] { return sphere.distance(x, mf::row_of(points, first + i)); });
    }
    weigh(first, count, distance.data(), coefficient.data());
    for (const Index i : awkward) {
      ambient += coefficient[i] * sphere.log(x, mf::row_of(points, first + i));
      const double t = distance[i];
      awkward_sideways += coefficient[i] * (t > 0 ? t / std::tan(t) : 1);
    }
    for (Index i = 0; i < count; i += lane_count) {
      const auto real = hn::FirstN(tag, static_cast<size_t>(count - i));
      const Lanes c = hn::IfThenElseZero(real, load(&coefficient[i]));
      const Lanes factor = hn::IfThenElseZero(real, c * load(&stretch[i]));
      radial += c;
      sideways = hn::MulAdd(factor, load(&along[i]), sideways);
      store(factor, &coefficient[i]);
    }
    tile.add(coefficient, ambient.data());
  });
  // Twice, since nearly all of the sum lies along x when the points are close to it.
  sum += Sphere::project_tangent(x, Sphere::project_tangent(x, ambient));

  const auto dimension = static_cast<double>(x.size() - 1);
  const double towards = total(radial);
  const double across = dimension > 1 ? total(sideways) + awkward_sideways : towards;
  return {(towards + (dimension - 1) * across) / dimension, across};
}

}  // namespace sphere::fused
