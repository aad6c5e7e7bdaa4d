// Hyperbolic space. A point of the hyperboloid t^2 = 1 + |x|^2 is stored as x alone, and so is a
// tangent: any numbers are a point, and no constraint can drift.
#include <cmath>

#include "boost.hpp"
#include "manifork/lanes/passes.hpp"
#include "manifork/tiles.hpp"
#include "manifork/wrapped_normal.hpp"

namespace hyperbolic {
namespace {

using lanes::Pack;

// Fourth powers of coordinates must not overflow. It is 161 from the origin.
constexpr double farthest = 1e70;

class Hyperbolic {
 public:
  Hyperbolic(const Context& context, const Shape& row)
      : ball_(context.text("layout") == "ball"), n_(ball_ ? row.size() : row.size() - 1) {
    if (n_ < 1) throw bad_input("expected at least 2 columns, found ", row.size());
  }

  static Shape generated_shape(const Context& context) {
    return Shape(context.integer("dim") + (context.text("layout") == "ball" ? 0 : 1));
  }

  ManifoldInfo info() const {
    return {.size = n_, .dimension = n_, .row = Shape(ball_ ? n_ : n_ + 1)};
  }

  static double sectional_curvature() { return -1; }

  static Vector project(VectorView ambient) {
    if (!(ambient.norm() < farthest)) throw out_of_domain("the point is too far from the origin");
    return ambient;
  }

  static Vector project_tangent(VectorView /*x*/, VectorView v) { return v; }

  static double inner(VectorView x, VectorView u, VectorView v) {
    const Boost boost(x);
    return boost.tangent_to_origin(u).dot(boost.tangent_to_origin(v));
  }

  static Vector riemannian_gradient(VectorView x, VectorView g) { return g + x.dot(g) * x; }

  // The axes at the origin, carried to x.
  Batch basis(VectorView x) const {
    const Boost boost(x);
    Batch tangents(n_, n_);
    for (Index i = 0; i < n_; ++i) tangents.row(i) = boost.tangent_from_origin(Vector::Unit(n_, i));
    return tangents;
  }

  static std::function<Vector(VectorView)> tangent_sampler(VectorView x) {
    return [boost = Boost(x)](VectorView draws) { return boost.tangent_from_origin(draws); };
  }

  Vector random_point(Random& random) const {
    return random.normal(n_) / std::sqrt(static_cast<double>(n_));
  }

  static Vector exp(VectorView x, VectorView v) {
    const Boost boost(x);
    const Vector heading = boost.tangent_to_origin(v);
    const double length = heading.norm();
    if (length == 0) return x;
    return project(boost.from_origin(std::sinh(length) / length * heading));
  }

  static void log_all(VectorView x, BatchView points, BatchSpan tangents) {
    logs_by(Boost(x)).write(points, tangents);
  }

  static void distance_all(VectorView x, BatchView points, VectorSpan distances) {
    logs_by(Boost(x)).measure(points, distances);
  }

  // Parallel transport changes only the part along the geodesic, from log(x, y) to -log(y, x).
  static void transport_all(VectorView x, VectorView y, BatchSpan tangents) {
    Vector forth = y;
    Vector back = x;
    Boost(x).log(forth.data());
    Boost(y).log(back.data());
    const double square = inner(x, forth, forth);
    if (square == 0) return;
    const Vector change = (forth + back) / square;
    for (auto v : tangents.rowwise()) v -= inner(x, forth, v) * change.transpose();
  }

  void read_all(BatchView rows, BatchSpan points) const {
    lanes::read_rows(
        rows, points, [&](Pack* y) { return read_in_lanes(y); },
        [&](VectorView row) -> Vector {
          ball_ ? check_ball(row) : check_hyperboloid(row);
          return (ball_ ? 2 / (1 - row.squaredNorm()) : 1) * row.tail(n_);
        });
  }

  Vector write(VectorView x) const {
    if (ball_) return x / (1 + time_of(x));
    Vector row(n_ + 1);
    row << time_of(x), x;
    return row;
  }

  // The mean of (t, x), scaled back onto the hyperboloid. It is the extrinsic mean.
  Index centroid_size() const { return n_ + 1; }

  static void add_to_centroid(BatchView points, const double* weights, VectorSpan sum) {
    simd::PerRow squares{};
    simd::PerRow weight;
    weight.fill(1);
    simd::for_each_tile(points, [&](const simd::Tile& tile, Index first, Index count) {
      if (weights != nullptr) std::copy_n(weights + first, count, weight.begin());
      tile.squared_lengths(squares);
      tile.add(weight, &sum[1]);
      sum[0] +=
          view(weight.data(), count).dot((1 + view(squares.data(), count).array()).sqrt().matrix());
    });
  }

  // The mean's Minkowski length is at least 1, and counts as 1 where it is lost in rounding.
  Vector centroid(VectorView mean) const {
    const double square = mean[0] * mean[0] - mean.tail(n_).squaredNorm();
    const bool resolved = square > 1 + 16 * epsilon * mean[0] * mean[0];
    return mean.tail(n_) / (resolved ? std::sqrt(square) : 1);
  }

  static mf_curvature add_logs(VectorView x, BatchView points, const Weigh& weigh, VectorSpan sum) {
    return logs_by(Boost(x)).add(points, weigh, sum);
  }

  static mf_curvature add_chords(VectorView x, BatchView points, const Weigh& weigh,
                                 VectorSpan sum) {
    const Boost boost(x);
    return lanes::Logs([&](auto* y) { return boost.chord(y); }).add(points, weigh, sum);
  }

 private:
  static lanes::Logs logs_by(const Boost& boost) {
    return lanes::Logs([&boost](auto* y) { return boost.log(y); });
  }

  lanes::Mask read_in_lanes(Pack* row) const {
    const Pack* x = ball_ ? row : row + 1;
    Pack square = 0;
    for (Index j = 0; j < n_; ++j) square = mul_add(x[j], x[j], square);
    const Pack time = sqrt(1 + square);
    const lanes::Mask valid =
        ball_ ? square < 1 : time < farthest && abs(row[0] - time) < file_rounding * time;
    const Pack scale = ball_ ? 2 / (1 - square) : 1;
    for (Index j = 0; j < n_; ++j) row[j] = scale * x[j];
    return valid;
  }

  static void check_ball(VectorView row) {
    if (!(row.squaredNorm() < 1)) {
      throw bad_input("expected a point inside the unit ball, found one of norm ", row.norm(),
                      R"(; points (t, x) need "layout": "hyperboloid")");
    }
  }

  void check_hyperboloid(VectorView row) const {
    const double time = time_of(row.tail(n_));
    if (!(time < farthest)) throw bad_input("expected coordinates below 1e70, found ", time);
    if (!(std::abs(row[0] - time) <= file_rounding * time)) {
      throw bad_input("expected the time coordinate sqrt(1 + |x|^2) = ", time,
                      " in the first column, found ", row[0]);
    }
  }

  bool ball_;
  Index n_;
};

}  // namespace
}  // namespace hyperbolic

MF_PLUGIN(mf::manifold_with_generator<hyperbolic::Hyperbolic>())
