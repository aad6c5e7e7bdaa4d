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

// Calls use(tile, first row, row count, 1 / |y_i|) for each tile, and then use_one(row, y / |y|)
// for each awkward row, whose factor was 0.
template <class Sphere, class Use, class UseOne>
void for_directions(const Sphere& sphere, mf::BatchView points, Use use, UseOne use_one) {
  const Range plain = sphere.plain_squared_lengths();
  PerRow factor{};
  std::vector<Index> awkward;
  for_each_tile(points, [&](const Tile& tile, Index first, Index count) {
    tile.squared_lengths(factor);
    for (Index i = 0; i < count; i += lane_count) {
      const Lanes squared = load(&factor[i]);
      // Dividing by a length that differs from 1 by rounding alone would only add more.
      const auto unit = hn::Abs(squared - all(1)) <= all(4 * mf::epsilon);
      if (hn::AllTrue(tag, unit)) {
        store(all(1), &factor[i]);
        continue;
      }
      note_rows(plain.excludes(squared), first + i, first + count, awkward);
      const Lanes inverse = hn::IfThenElse(unit, all(1), all(1) / hn::Sqrt(squared));
      store(hn::IfThenZeroElse(plain.excludes(squared), inverse), &factor[i]);
    }
    use(tile, first, count, factor);
  });
  for (const Index i : awkward) {
    use_one(i, mf::at_row(i, [&] { return sphere.direction(mf::row_of(points, i)); }));
  }
}

template <class Sphere>
void write_directions(const Sphere& sphere, mf::BatchView points, mf::BatchSpan directions) {
  for_directions(
      sphere, points,
      [&](const Tile& tile, Index first, Index, const PerRow& factor) {
        tile.write(factor, &directions(first, 0));
      },
      [&](Index i, const mf::Vector& y) { directions.row(i) = y; });
}

// sum += sum_i w_i y_i / |y_i|
template <class Sphere>
void add_directions(const Sphere& sphere, mf::BatchView points, const double* weights,
                    mf::VectorSpan sum) {
  for_directions(
      sphere, points,
      [&](const Tile& tile, Index first, Index count, PerRow& factor) {
        for (Index i = 0; weights != nullptr && i < count; ++i) factor[i] *= weights[first + i];
        tile.add(factor, sum.data());
      },
      [&](Index i, const mf::Vector& y) { sum += (weights != nullptr ? weights[i] : 1) * y; });
}

// With y = a x + (a tangent of length s), the angle is t = atan2(s, a), and log y is the tangent
// part of (t / s) y.
struct Angles {
  PerRow along{};    // a; 0 for an awkward row.
  PerRow stretch{};  // t / s; 0 for an awkward row.
  PerRow distance{};
  std::vector<Index> awkward;  // Within the tile.
};

// Calls use(tile, first row, row count, angles) for each tile. Rows nearer than `near` are awkward
// too, for callers that need the last digits of a short log.
template <class Sphere, class Use>
void for_angles(const Sphere& sphere, mf::VectorView x, mf::BatchView points, double near,
                Use use) {
  const Range plain = sphere.plain_squared_lengths();
  Angles rows;
  for_each_tile(points, [&](const Tile& tile, Index first, Index count) {
    tile.split(x.data(), rows.along, rows.stretch);
    rows.awkward.clear();
    for (Index i = 0; i < count; i += lane_count) {
      const Lanes a = load(&rows.along[i]);
      const Lanes squared_across = load(&rows.stretch[i]);
      const Lanes least = hn::IfThenElse(a < all(0), all(1e-12), all(near * near));
      const auto unsuited =
          hn::Or(squared_across < least * a * a, plain.excludes(hn::MulAdd(a, a, squared_across)));
      note_rows(unsuited, i, count, rows.awkward);
      // The floor makes t / s tend to 1 / a where y is x.
      const Lanes s = hn::Max(hn::Sqrt(squared_across), all(1e-100) * a);
      const Lanes t = angle(s, a);
      store(hn::IfThenElseZero(squared_across > all(0), t), &rows.distance[i]);
      store(hn::IfThenZeroElse(unsuited, t / s), &rows.stretch[i]);
      store(hn::IfThenZeroElse(unsuited, a), &rows.along[i]);
    }
    for (const Index i : rows.awkward) {
      rows.distance[i] =
          mf::at_row(first + i, [&] { return sphere.distance(x, mf::row_of(points, first + i)); });
    }
    use(tile, first, count, rows);
  });
}

// From this angle on, the vector formulas are right to 1e-11 of the log's own length.
inline constexpr double short_log = 1e-5;

template <class Sphere>
void write_distances(const Sphere& sphere, mf::VectorView x, mf::BatchView points,
                     mf::VectorSpan distances) {
  for_angles(sphere, x, points, short_log,
             [&](const Tile&, Index first, Index count, const Angles& rows) {
               std::copy_n(rows.distance.begin(), count, &distances[first]);
             });
}

template <class Sphere>
void write_logs(const Sphere& sphere, mf::VectorView x, mf::BatchView points, mf::BatchSpan logs) {
  for_angles(sphere, x, points, short_log,
             [&](const Tile& tile, Index first, Index, const Angles& rows) {
               tile.write(rows.stretch, &logs(first, 0), Multiples{rows.along, x.data()});
               for (const Index i : rows.awkward) {
                 logs.row(first + i) = sphere.log(x, mf::row_of(points, first + i));
               }
             });
}

// The Hessian of t^2 / 2 has the eigenvalue 1 towards y, and t cot t = a t / s in every other
// direction.
template <class Sphere>
mf_curvature add_logs(const Sphere& sphere, mf::VectorView x, mf::BatchView points,
                      const mf::Weigh& weigh, mf::VectorSpan sum) {
  mf::Vector ambient = mf::Vector::Zero(x.size());
  Lanes radial = all(0);
  Lanes sideways = all(0);
  double awkward_sideways = 0;
  PerRow coefficient{};
  for_angles(sphere, x, points, 0,
             [&](const Tile& tile, Index first, Index count, const Angles& rows) {
               weigh(first, count, rows.distance.data(), coefficient.data());
               for (const Index i : rows.awkward) {
                 ambient += coefficient[i] * sphere.log(x, mf::row_of(points, first + i));
                 awkward_sideways += coefficient[i] * mf::curvature_across(1, rows.distance[i]);
               }
               for (Index i = 0; i < count; i += lane_count) {
                 const auto real = hn::FirstN(tag, static_cast<size_t>(count - i));
                 const Lanes c = hn::IfThenElseZero(real, load(&coefficient[i]));
                 const Lanes factor = hn::IfThenElseZero(real, c * load(&rows.stretch[i]));
                 radial += c;
                 sideways = hn::MulAdd(factor, load(&rows.along[i]), sideways);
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
