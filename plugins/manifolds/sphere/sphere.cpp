// The unit sphere in R^n, with the angle as distance.
#include <cmath>
#include <numbers>

#include "fused.hpp"
#include "generators.hpp"
#include "latlon.hpp"
#include "manifork/export/generator.hpp"
#include "manifork/export/manifold.hpp"

namespace sphere {
namespace {

using mf::Vector;
using mf::VectorView;

// A row stands for its direction whatever its length, so that data need no normalised copy.
class Sphere {
 public:
  Sphere(const mf::Context& context, const mf::Shape& row)
      : latlon_(context.text("layout") == "latlon"),
        any_length_(context.text("layout") == "vector"),
        exponential_(context.text("retraction") == "exponential"),
        size_(latlon_ ? 3 : row.size()) {
    if (latlon_ && row.size() != 2) {
      throw mf::bad_input("the latlon layout expects 2 columns, latitude and longitude, found ",
                          row.size(), "; choose them with data.columns");
    }
    if (size_ < 2) throw mf::bad_input("expected at least 2 columns, found ", size_);
  }

  mf::ManifoldInfo info() const {
    return {.size = size_,
            .dimension = size_ - 1,
            .injectivity_radius = std::numbers::pi,
            .row = mf::Shape(latlon_ ? 2 : size_),
            .rows_are_points = !latlon_};
  }

  void check(VectorView point) const { direction(point); }

  static Vector project(VectorView ambient) {
    // Of a copy, since the order of its sum depends on the address of the numbers.
    const double length = Vector(ambient).stableNorm();
    if (!(length > 0)) throw mf::out_of_domain("the zero vector has no direction");
    return ambient / length;
  }

  static Vector project_tangent(VectorView x, VectorView v) { return v - x.dot(v) * x; }

  // cos|v| x + sin|v| v / |v|, scaled so that rounding does not pile up over steps.
  static Vector exp(VectorView x, VectorView v) {
    const double length = v.norm();
    if (length == 0) return x;
    return (std::cos(length) * x + std::sin(length) / length * v).normalized();
  }

  Vector retract(VectorView x, VectorView v) const {
    return exponential_ ? exp(x, v) : Vector((x + v).normalized());
  }

  // Unlike acos(x . y), this keeps its digits at both 0 and pi.
  double distance(VectorView x, VectorView point) const {
    const Vector y = direction(point);
    return 2 * std::atan2((x - y).norm(), (x + y).norm());
  }

  Vector log(VectorView x, VectorView point) const {
    const Vector y = direction(point);
    // The nearer of y - x and y + x is exact, and has the same tangent part as y.
    const bool near = x.dot(y) > 0;
    Vector heading = project_tangent(x, near ? Vector(y - x) : Vector(y + x));
    if (!near && heading.norm() <= 4 * mf::epsilon) heading = any_tangent(x);
    return distance(x, point) * heading.normalized();
  }

  // Parallel transport: v - (y . v) / (1 + x . y) (x + y).
  static Vector transport(VectorView x, VectorView y, VectorView v) {
    const Vector middle = x + y;
    const double half_square = middle.squaredNorm() / 2;
    if (half_square < mf::epsilon) {
      const Vector heading = any_tangent(x).normalized();
      return project_tangent(y, v - 2 * heading.dot(v) * heading);
    }
    return v - y.dot(v) / half_square * middle;
  }

  void read_all(mf::BatchView rows, mf::BatchSpan points) const {
    if (latlon_) return from_latlon(rows, points);
    for (mf::Index i = 0; i < rows.rows(); ++i) {
      points.row(i) = mf::at_row(i, [&] { return direction(mf::row_of(rows, i)); });
    }
  }

  Vector write(VectorView point) const { return latlon_ ? to_latlon(point) : Vector(point); }

  mf::Index embedding_size() const { return size_; }
  Vector embed(VectorView point) const { return direction(point); }
  static Vector nearest(VectorView image) { return project(image); }
  static Vector pull_back(VectorView x, VectorView v) { return project_tangent(x, v); }

  void add_images(mf::BatchView points, const double* weights, mf::VectorSpan sum) const {
    fused::add_directions(*this, points, weights, sum);
  }

  mf_curvature add_logs(VectorView x, mf::BatchView points, const mf::Weigh& weigh,
                        mf::VectorSpan sum) const {
    return fused::add_logs(*this, x, points, weigh, sum);
  }

  // Rows with a squared length in this range are valid, and safe from overflow.
  fused::Range plain_squared_lengths() const {
    if (any_length_) return {1e-200, 1e200};
    return {std::pow(1 - mf::file_rounding, 2), std::pow(1 + mf::file_rounding, 2)};
  }

  Vector direction(VectorView row) const {
    const double length = Vector(row).stableNorm();
    if (!(length > 0 && std::isfinite(length))) {
      throw mf::bad_input("expected a direction, found a vector of length ", length);
    }
    if (!any_length_ && std::abs(length - 1) > mf::file_rounding) {
      throw mf::bad_input("expected a vector of length 1, found length ", length,
                          R"(; the sphere's "layout": "vector" takes any length)",
                          size_ == 2 ? R"(, and "latlon" takes degrees)" : "");
    }
    // Dividing by a length that differs from 1 by rounding alone would only add more.
    return std::abs(length - 1) <= 2 * mf::epsilon ? Vector(row) : Vector(row / length);
  }

 private:
  // From the antipode every heading is as short as any other.
  static Vector any_tangent(VectorView x) {
    mf::Index axis = 0;
    x.cwiseAbs().minCoeff(&axis);
    return project_tangent(x, Vector::Unit(x.size(), axis));
  }

  bool latlon_;
  bool any_length_;
  bool exponential_;
  mf::Index size_;
};

}  // namespace
}  // namespace sphere

MF_PLUGIN(mf::manifold<sphere::Sphere>(), mf::generator<sphere::VonMisesFisher>(),
          mf::generator<sphere::ProjectedNormal>())
