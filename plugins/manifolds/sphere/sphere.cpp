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
    const double length = length_of(ambient);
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

  static double sectional_curvature() { return 1; }

  // Gram and Schmidt's process on the axes, passing over one that would be short. Once some are
  // taken, axis j leaves e_j - x_j r / |r|^2, where r is x without the taken coordinates.
  static mf::Batch basis(VectorView x) {
    mf::Batch axes(x.size() - 1, x.size());
    Vector rest = x;
    Eigen::ArrayXd free = Eigen::ArrayXd::Ones(x.size());
    for (auto axis : axes.rowwise()) {
      const Vector unit = rest.normalized();
      const Eigen::ArrayXd squared_lengths = free - unit.array().square();
      const double enough = 0.49 * squared_lengths.maxCoeff();
      mf::Index next = 0;
      while (squared_lengths[next] < enough) ++next;
      axis = (Vector::Unit(x.size(), next) - unit[next] * unit).normalized();
      rest[next] = free[next] = 0;
    }
    return axes;
  }

  void read_all(mf::BatchView rows, mf::BatchSpan points) const {
    if (latlon_) return from_latlon(rows, points);
    embed_all(rows, points);
  }

  Vector write(VectorView point) const { return latlon_ ? to_latlon(point) : Vector(point); }

  mf::Index embedding_size() const { return size_; }
  static Vector nearest(VectorView image) { return project(image); }
  static Vector pull_back(VectorView x, VectorView v) { return project_tangent(x, v); }

  void embed_all(mf::BatchView points, mf::BatchSpan images) const {
    fused::write_directions(*this, points, images);
  }

  void distance_all(VectorView x, mf::BatchView points, mf::VectorSpan distances) const {
    fused::write_distances(*this, x, points, distances);
  }

  void log_all(VectorView x, mf::BatchView points, mf::BatchSpan logs) const {
    fused::write_logs(*this, x, points, logs);
  }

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
    const double length = length_of(row);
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
  static double length_of(VectorView row) {
    // Of a copy, since the order of stableNorm's sum depends on the address of the numbers.
    const double plain = row.norm();
    return plain > 1e-140 && plain < 1e140 ? plain : Vector(row).stableNorm();
  }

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
