// Hyperbolic space. A point of the hyperboloid t^2 = 1 + |x|^2 is stored as x alone, and so is a
// tangent: any numbers are a point, and no constraint can drift.
#include <cmath>

#include "manifork/log_sum.hpp"
#include "manifork/wrapped_normal.hpp"

namespace hyperbolic {
namespace {

using namespace mf;

// Fourth powers of coordinates must not overflow. It is 161 from the origin.
constexpr double farthest = 1e70;

double time_of(VectorView x) { return std::sqrt(1 + x.squaredNorm()); }

// The isometry that takes a point to the origin, along the line between them. Working there avoids
// the Minkowski product, which cancels for points that are close together or far out.
class Boost {
 public:
  explicit Boost(VectorView x)
      : x_(x),
        sinh_(x.norm()),
        cosh_(time_of(x)),
        outward_(sinh_ > 0 ? Vector(x / sinh_) : Vector(x)) {}

  // Writes the image of y, and returns its length: the sinh of the distance.
  double to_origin(VectorView y, VectorSpan image) const {
    const double gap = (y - x_).dot(outward_);
    image = y - x_ - gap * outward_;
    const double across = image.squaredNorm();
    const double along = inward(y.dot(outward_), gap, across);
    image += along * outward_;
    return std::sqrt(along * along + across);
  }

  Vector from_origin(const Vector& image) const {
    const double along = image.dot(outward_);
    const Vector across = image - along * outward_;
    return across - inward(-along, -along - sinh_, across.squaredNorm()) * outward_;
  }

  Vector tangent_to_origin(VectorView v) const { return stretched(v, 1 / cosh_); }
  Vector tangent_from_origin(VectorView v) const { return stretched(v, cosh_); }

 private:
  // The image's outward coordinate, cosh a - sinh t, for a point whose own is a = sinh + gap.
  double inward(double a, double gap, double squared_across) const {
    const double t = std::sqrt(1 + a * a + squared_across);
    if (a <= 0) return cosh_ * a - sinh_ * t;
    return (gap * (a + sinh_) - sinh_ * sinh_ * squared_across) / (cosh_ * a + sinh_ * t);
  }

  Vector stretched(VectorView v, double factor) const {
    const double along = v.dot(outward_);
    return v - along * outward_ + factor * along * outward_;
  }

  Vector x_;
  double sinh_;
  double cosh_;
  Vector outward_;
};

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

  Vector log(VectorView x, VectorView y) const {
    const Boost boost(x);
    Vector at_origin(n_);
    log_at_origin(boost, y, {at_origin.data(), n_});
    return boost.tangent_from_origin(at_origin);
  }

  void distance_all(VectorView x, BatchView points, VectorSpan distances) const {
    const Boost boost(x);
    Vector image(n_);
    for (Index i = 0; i < points.rows(); ++i) {
      distances[i] = std::asinh(boost.to_origin(row_of(points, i), {image.data(), n_}));
    }
  }

  // Parallel transport changes only the part along the geodesic, from log(x, y) to -log(y, x).
  void transport_all(VectorView x, VectorView y, BatchSpan tangents) const {
    const Vector forth = log(x, y);
    const double square = inner(x, forth, forth);
    if (square == 0) return;
    const Vector change = (forth + log(y, x)) / square;
    for (auto v : tangents.rowwise()) v -= inner(x, forth, v) * change.transpose();
  }

  void read_all(BatchView rows, BatchSpan points) const {
    for (Index i = 0; i < rows.rows(); ++i) {
      const auto row = row_of(rows, i);
      at_row(i, [&] { ball_ ? check_ball(row) : check_hyperboloid(row); });
      points.row(i) = (ball_ ? 2 / (1 - row.squaredNorm()) : 1) * row.tail(n_);
    }
  }

  Vector write(VectorView x) const {
    if (ball_) return x / (1 + time_of(x));
    Vector row(n_ + 1);
    row << time_of(x), x;
    return row;
  }

  // The mean of (t, x), scaled back onto the hyperboloid. It is the extrinsic mean.
  Index centroid_size() const { return n_ + 1; }

  void add_to_centroid(BatchView points, const double* weights, VectorSpan sum) const {
    for (Index i = 0; i < points.rows(); ++i) {
      const double weight = weights != nullptr ? weights[i] : 1;
      sum[0] += weight * time_of(row_of(points, i));
      sum.tail(n_) += weight * row_of(points, i);
    }
  }

  // The mean's Minkowski length is at least 1, and counts as 1 where it is lost in rounding.
  Vector centroid(VectorView mean) const {
    const double square = mean[0] * mean[0] - mean.tail(n_).squaredNorm();
    const bool resolved = square > 1 + 16 * epsilon * mean[0] * mean[0];
    return mean.tail(n_) / (resolved ? std::sqrt(square) : 1);
  }

  mf_curvature add_logs(VectorView x, BatchView points, const Weigh& weigh, VectorSpan sum) const {
    return sum_at_origin(x, points, weigh, sum, log_at_origin);
  }

  // The chord through Minkowski space is 2 sinh(d / 2). Half its square, cosh d - 1, has the
  // Hessian cosh d I.
  mf_curvature add_chords(VectorView x, BatchView points, const Weigh& weigh,
                          VectorSpan sum) const {
    return sum_at_origin(x, points, weigh, sum,
                         [](const Boost& boost, VectorView y, VectorSpan log) {
                           const double sinh = boost.to_origin(y, log);
                           const double cosh = std::sqrt(1 + sinh * sinh);
                           return LogTerm{sinh * std::sqrt(2 / (1 + cosh)), cosh, cosh};
                         });
  }

 private:
  // The Hessian has the eigenvalue 1 towards y, and d coth d in every other direction.
  static LogTerm log_at_origin(const Boost& boost, VectorView y, VectorSpan log) {
    const double sinh = boost.to_origin(y, log);
    const double cosh = std::sqrt(1 + sinh * sinh);
    const double distance = sinh > 0.5 ? std::log(sinh + cosh) : std::asinh(sinh);
    const double shrink = sinh > 0 ? distance / sinh : 1;
    log *= shrink;
    const auto n = static_cast<double>(y.size());
    return {distance, (1 + (n - 1) * shrink * cosh) / n, 1};
  }

  template <class LogOf>
  mf_curvature sum_at_origin(VectorView x, BatchView points, const Weigh& weigh, VectorSpan sum,
                             LogOf log_of) const {
    const Boost boost(x);
    Vector at_origin = Vector::Zero(n_);
    const mf_curvature total =
        sum_logs(points, weigh, {at_origin.data(), n_},
                 [&](VectorView y, VectorSpan log) { return log_of(boost, y, log); });
    sum += boost.tangent_from_origin(at_origin);
    return total;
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
