// How far one shard's Hessian H_j can stand for the pooled H, judged from past steps.
#pragma once

#include <algorithm>
#include <cmath>

#include "manifork/manifold.hpp"

namespace ilea {

// Along a step s the pooled gradient changes by y = H s and the shard's by z = H_j s. Least squares
// of y on s and z gives the best model H = a I + b H_j: noise in H_j shrinks b, and bias rescales
// it.
class CurvatureFit {
 public:
  struct Model {
    bool worthwhile = false;
    double identity = 0;  // a
    double local = 0;     // b
    double misfit = 1;    // |y - a s - b z| / |y|
  };

  void add(const mf::Manifold& space, mf::VectorView point, const mf::Vector& s,
           const mf::Vector& z, const mf::Vector& y) {
    const auto inner = [&](const mf::Vector& u, const mf::Vector& v) {
      return space.inner(point, u, v);
    };
    const double yy = inner(y, y);
    if (!(yy > 0)) return;
    // Each step counts by its relative misfit, and half as much as the next.
    const auto update = [yy](double& moment, double term) { moment = moment / 2 + term / yy; };
    update(ss_, inner(s, s));
    update(sz_, inner(s, z));
    update(zz_, inner(z, z));
    update(sy_, inner(s, y));
    update(zy_, inner(z, y));
    update(yy_, yy);
  }

  Model best() const {
    if (!(sy_ > 0 && zy_ > 0)) return {};
    const double determinant = ss_ * zz_ - sz_ * sz_;
    double a = (zz_ * sy_ - sz_ * zy_) / determinant;
    double b = (ss_ * zy_ - sz_ * sy_) / determinant;
    if (!(a > 0)) {
      a = 0;
      b = zy_ / zz_;
    }
    const double with_shard = misfit(a, b);
    const double without = misfit(sy_ / ss_, 0);
    // Below a tenth, L-BFGS alone gains a digit a round, and a local solve is not worth its time.
    const bool worthwhile = b > 0 && without > 0.1 && with_shard < without / 2;
    // The floor keeps a singular H_j from proposing endless steps.
    return {worthwhile, std::max(a, with_shard * with_shard * sy_ / ss_), b, with_shard};
  }

 private:
  // For a least-squares solution, the residual is orthogonal to the fit.
  double misfit(double a, double b) const {
    return std::sqrt(std::max(1 - (a * sy_ + b * zy_) / yy_, 0.0));
  }

  double ss_ = 0;
  double sz_ = 0;
  double zz_ = 0;
  double sy_ = 0;
  double zy_ = 0;
  double yy_ = 0;
};

}  // namespace ilea
