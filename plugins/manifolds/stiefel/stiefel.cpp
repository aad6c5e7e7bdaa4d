// Frames: n x r matrices X with orthonormal columns. A tangent V has a skew A = X^T V, and the
// squared length |V|^2 - (1 - beta) |A|^2. Beta is 1/2 (canonical) or 1 (embedded).
#include <numbers>

#include "far_log.hpp"
#include "geodesics.hpp"
#include "manifork/tiles.hpp"
#include "manifork/wrapped_normal.hpp"
#include "shooting_in_lanes.hpp"

namespace stiefel {
namespace {

using namespace mf;

class Stiefel {
 public:
  Stiefel(const Context& context, const Shape& row)
      : shape_(frame_shape(context, row)),
        rows_(shape_.extents[0]),
        rank_(shape_.extents[1]),
        beta_(context.text("metric") == "canonical" ? 0.5 : 1),
        root_curvature_(beta_ < 1 && rank_ > 1 ? std::sqrt(1.25) : 1) {
    context.report("metric", context.text("metric"));
  }

  static Shape generated_shape(const Context& context) { return {context.integer("dim"), 0}; }

  ManifoldInfo info() const {
    return {.size = shape_.size(),
            .dimension = shape_.size() - rank_ * (rank_ + 1) / 2,
            .injectivity_radius = std::numbers::pi / root_curvature_,
            .row = shape_};
  }

  Vector project(VectorView ambient) const { return flatten(polar_factor(matrix(ambient))); }
  Vector project_tangent(VectorView x, VectorView v) const { return with_turn_scaled(x, v, 1); }
  Vector retract(VectorView x, VectorView v) const { return project(x + v); }

  double inner(VectorView x, VectorView u, VectorView v) const {
    if (beta_ == 1) return u.dot(v);
    return u.dot(v) - (1 - beta_) * turn(x, u).cwiseProduct(turn(x, v)).sum();
  }

  Vector riemannian_gradient(VectorView x, VectorView euclidean) const {
    return with_turn_scaled(x, euclidean, 1 / beta_);
  }

  std::function<Vector(VectorView)> tangent_sampler(VectorView x) const {
    return [this, at = Vector(x)](VectorView draws) {
      return with_turn_scaled(at, draws, 1 / std::sqrt(beta_));
    };
  }

  Vector exp(VectorView x, VectorView v) const {
    return flatten(polar_factor(stiefel::exp(beta_, matrix(x), matrix(v))));
  }

  void log_all(VectorView x, BatchView points, BatchSpan tangents) const {
    logs_at(x).write(points, tangents);
  }

  void distance_all(VectorView x, BatchView points, VectorSpan distances) const {
    logs_at(x).measure(points, distances);
  }

  // Parallel transport has no closed form. This isometry keeps A, and turns the rest with the span.
  void transport_all(VectorView x, VectorView y, BatchSpan tangents) const {
    const DirectRotation rotation(matrix(x), matrix(y));
    for (Index i = 0; i < tangents.rows(); ++i) {
      BatchSpan v(&tangents(i, 0), rows_, rank_);
      const Matrix a = transposed_times(matrix(x), v);
      v = rotation.turn(v - times(matrix(x), a)) + times(matrix(y), skew_part(a));
    }
  }

  void check(VectorView point) const { read_alone(point); }

  void read_all(BatchView rows, BatchSpan points) const {
    const auto together = [&](Pack* y) {
      return lanes::with_size<2, 3>(
          rank_, [&](auto r) { return lanes::Frames(y, rows_, r).check_and_orthonormalise(); });
    };
    lanes::read_rows(rows, points, together, [&](VectorView row) { return read_alone(row); });
  }

  static Vector write(VectorView point) { return point; }

  Index embedding_size() const { return shape_.size(); }
  static void embed_all(BatchView points, BatchSpan images) { images = points; }
  Vector nearest(VectorView image) const { return project(image); }
  Vector pull_back(VectorView x, VectorView v) const { return riemannian_gradient(x, v); }

  static void add_images(BatchView points, const double* weights, VectorSpan sum) {
    sum += simd::weighted_sum(points, weights);
  }

  mf_curvature add_logs(VectorView x, BatchView points, const Weigh& weigh, VectorSpan sum) const {
    return logs_at(x).add(points, weigh, sum);
  }

 private:
  BatchView matrix(const VectorView& flat) const { return as_matrix(flat, rank_); }

  Vector read_alone(VectorView row) const {
    return flatten(checked_frame(matrix(row), R"(; "grassmann" takes any basis of a subspace)"));
  }

  lanes::Logs logs_at(const VectorView& x) const {
    const auto together = [&](Pack* y) {
      LogTermOf<Pack> terms = lanes::with_size<2, 3>(rank_, [&](auto r) {
        const auto [within, outward] =
            ShootingInLanes(beta_ == 1 && r > 1, x.data(), rows_, r, y).solve();
        return describe(within, outward);
      });
      terms.distance = choose(terms.distance > 1e-10, terms.distance, unknown);
      return terms;
    };
    const auto alone = [&](VectorView y, VectorSpan tangent) {
      tangent = log_alone(x, y);
      const double within = turn(x, tangent).squaredNorm();
      return describe(within, tangent.squaredNorm() - within);
    };
    return {together, alone};
  }

  Vector log_alone(VectorView x, VectorView y) const {
    // Y - X is exact for nearby frames.
    const Matrix gap = matrix(y) - matrix(x);
    const Matrix space = working_space(matrix(x), gap);
    Matrix target = times(space, gap);
    target.diagonal().array() += 1;
    std::optional<Matrix> found;
    if (beta_ == 1) found = Shooting(1, target).solve(60);
    if (!found) {
      found = Shooting(0.5, target).solve(2000);
      if (found && beta_ == 1) found = far_log(target, *found);
    }
    if (!found) throw out_of_domain("the search for a geodesic to a far frame did not converge");
    return flatten(transposed_times(space, *found));
  }

  // From |A|^2 and |B|^2. The Hessian's trace is the dimension less a third of the Ricci curvature,
  // to second order. Its least eigenvalue is no less than on a sphere of the greatest curvature.
  template <class Real>
  LogTermOf<Real> describe(const Real& within, const Real& outward) const {
    using std::sqrt;
    const auto n = static_cast<double>(rows_);
    const auto r = static_cast<double>(rank_);
    const auto dimension = static_cast<double>(std::max<Index>(info().dimension, 1));
    const Real distance = sqrt(beta_ * within + outward);
    const Real ricci =
        ((r - 2) / 4 + (n - r) * beta_ * beta_) * within + (n - 2 - (r - 1) * beta_) * outward;
    return {distance, 1 - ricci / (3 * dimension), t_cot_t_floor(distance * root_curvature_)};
  }

  Matrix turn(VectorView x, VectorView v) const { return transposed_times(matrix(x), matrix(v)); }

  // The tangent part of V, with its A multiplied by a factor.
  Vector with_turn_scaled(VectorView x, VectorView v, double factor) const {
    const Matrix a = turn(x, v);
    return v - flatten(times(matrix(x), a - factor * skew_part(a)));
  }

  Shape shape_;
  Index rows_;
  Index rank_;
  double beta_;
  double root_curvature_;  // Of the greatest sectional curvature: 5/4 canonical, 1 embedded.
};

}  // namespace
}  // namespace stiefel

MF_PLUGIN(mf::manifold_with_generator<stiefel::Stiefel>())
