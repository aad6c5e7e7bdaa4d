// The flat torus: a row of angles, in radians.
#include <cmath>
#include <numbers>

#include "manifork/export/manifold.hpp"

namespace {

using mf::Vector;
using mf::VectorView;
using std::numbers::pi;

class Torus {
 public:
  Torus(const mf::Context& /*context*/, const mf::Shape& row) : n_(row.size()) {}

  mf::ManifoldInfo info() const { return {.size = n_, .dimension = n_, .injectivity_radius = pi}; }

  // Any numbers are angles. A point keeps them between -pi and pi.
  static void check(VectorView /*angles*/) {}
  static Vector project(VectorView angles) {
    return angles.unaryExpr([](double angle) { return std::remainder(angle, 2 * pi); });
  }
  static Vector project_tangent(VectorView /*x*/, VectorView v) { return v; }
  Vector random_point(mf::Random& random) const { return project(2 * pi * random.uniform(n_)); }

  // Geodesics are straight lines that wrap round.
  static Vector exp(VectorView x, VectorView v) { return project(x + v); }
  static Vector log(VectorView x, VectorView y) { return project(y - x); }

  // Each angle as a point of the unit circle: all the cosines, then all the sines.
  mf::Index embedding_size() const { return 2 * n_; }
  Vector embed(VectorView x) const {
    return (Vector(2 * n_) << x.array().cos(), x.array().sin()).finished();
  }
  Vector nearest(VectorView image) const {
    return image.tail(n_).binaryExpr(image.head(n_),
                                     [](double y, double x) { return std::atan2(y, x); });
  }
  Vector pull_back(VectorView x, VectorView a) const {
    return a.tail(n_).array() * x.array().cos() - a.head(n_).array() * x.array().sin();
  }

 private:
  mf::Index n_;
};

}  // namespace

MF_PLUGIN(mf::manifold<Torus>())
