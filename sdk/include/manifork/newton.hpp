// Newton steps from gradients alone.
#pragma once

#include <algorithm>
#include <cmath>

#include "manifork/evaluation.hpp"

namespace mf {

// The Hessian times a tangent vector, from a difference of gradients: one evaluation.
template <class Evaluate>
Vector hessian_product(const Manifold& space, VectorView point, const Evaluation& at,
                       VectorView tangent, Evaluate&& evaluate) {
  const double length = space.norm(point, tangent);
  if (length == 0) return Vector::Zero(space.size());
  const double reach = std::min(length_scale(at), space.injectivity_radius());
  const double step = std::max(1e-6 * reach, 1e6 * resolution(space, point)) / length;
  const Vector moved = space.retract(point, step * tangent);
  const Vector difference = space.transport(moved, point, evaluate(moved).gradient) - at.gradient;
  return space.project_tangent(point, difference) / step;
}

struct NewtonStep {
  Vector step;
  Vector residual;  // right_side - A step
  bool at_boundary = false;
};

struct NewtonLimits {
  double radius;
  double relative_residual;
  Index max_products;
};

// Solves A step = right_side on a tangent space by conjugate gradients, within a ball. Where A is
// not positive, it goes on to the ball's boundary if there is one (Steihaug and Toint).
template <class Product>
NewtonStep truncated_cg(const Manifold& space, VectorView point, Product&& product,
                        VectorView right_side, const NewtonLimits& limits) {
  const auto inner = [&](VectorView u, VectorView v) { return space.inner(point, u, v); };
  NewtonStep result{Vector::Zero(space.size()), right_side};
  Vector direction = right_side;
  double squared_residual = inner(right_side, right_side);
  const double target = squared_residual * limits.relative_residual * limits.relative_residual;
  for (Index i = 0; i < limits.max_products && squared_residual > target; ++i) {
    const Vector image = product(direction);
    const double curvature = inner(direction, image);
    double length = squared_residual / curvature;
    if (!(curvature > 0) || space.norm(point, result.step + length * direction) >= limits.radius) {
      result.at_boundary = true;
      if (!std::isfinite(limits.radius) || !std::isfinite(curvature)) break;
      // The positive root of |step + length direction| = radius.
      const double a = inner(direction, direction);
      const double b = inner(result.step, direction);
      const double c = inner(result.step, result.step) - limits.radius * limits.radius;
      length = (std::sqrt(b * b - a * c) - b) / a;
    }
    result.step += length * direction;
    result.residual -= length * image;
    if (result.at_boundary) break;
    const double previous = squared_residual;
    squared_residual = inner(result.residual, result.residual);
    direction = result.residual + squared_residual / previous * direction;
  }
  return result;
}

}  // namespace mf
