// Vectors of positive numbers, with the metric <u, v>_x = sum_i u_i v_i / x_i^2.
// manifork/export/manifold.hpp lists the methods that a manifold may have.
#include "manifork/export/manifold.hpp"

namespace {

using mf::Vector;
using mf::VectorView;

class Positive {
 public:
  Positive(const mf::Context& /*context*/, const mf::Shape& row) : size_(row.size()) {}

  mf::ManifoldInfo info() const { return {.size = size_, .dimension = size_}; }

  static void check(VectorView x) {
    if (x.minCoeff() <= 0) throw mf::bad_input("expected positive numbers, found ", x.minCoeff());
  }

  static Vector project(VectorView x) {
    if (!x.allFinite() || x.minCoeff() < 1e-300)
      throw mf::out_of_domain("a number is out of range");
    return x;
  }

  static Vector project_tangent(VectorView /*x*/, VectorView v) { return v; }

  static double inner(VectorView x, VectorView u, VectorView v) {
    return u.cwiseQuotient(x).dot(v.cwiseQuotient(x));
  }

  static Vector riemannian_gradient(VectorView x, VectorView euclidean) {
    return x.array().square() * euclidean.array();
  }

  static Vector exp(VectorView x, VectorView v) {
    return project(x.array() * (v.array() / x.array()).exp());
  }

  static Vector log(VectorView x, VectorView y) {
    return x.array() * (y.array() / x.array()).log();
  }

  Vector random_point(mf::Random& random) const { return random.normal(size_).array().exp(); }

 private:
  mf::Index size_;
};

}  // namespace

MF_PLUGIN(mf::manifold<Positive>())
