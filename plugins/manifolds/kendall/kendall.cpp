// Kendall's shape space. A point is a preshape X: a row for each landmark, centred and of norm 1.
// X R is the same point for a rotation R, and a tangent has no part that only turns X.
#include <numbers>

#include "arcs.hpp"
#include "manifork/lanes/passes.hpp"
#include "manifork/skew.hpp"
#include "manifork/subspaces.hpp"
#include "manifork/wrapped_normal.hpp"

namespace kendall {
namespace {

using namespace mf;

Index landmark_dimension(const Context& context, const Shape& row) {
  const bool from_data = row.rank == 2 && row.extents[1] > 0;
  const Index dim = context.has("dim") ? context.integer("dim") : from_data ? row.extents[1] : 2;
  if (from_data && (dim != row.extents[1] || dim < 2 || dim > 3)) {
    throw bad_input("expected a row of ", context.has("dim") ? text(dim) : "2 or 3",
                    " coordinates for each landmark, found ", row.extents[1]);
  }
  if (row.size() % dim != 0 || row.size() < 3 * dim) {
    throw bad_input("expected at least 3 landmarks of dim = ", dim, " coordinates each, found ",
                    row.size(), " columns");
  }
  return dim;
}

class Kendall {
 public:
  Kendall(const Context& context, const Shape& row)
      : dim_(landmark_dimension(context, row)),
        landmarks_(row.size() / dim_),
        dimension_(row.size() - (dim_ == 2 ? 4 : 7)),
        reference_(project(Random(1).normal(row.size()))) {}

  static Shape generated_shape(const Context& context) {
    return {context.integer("landmarks"), context.integer("dim")};
  }

  // In three dimensions the radius shrinks to 0 at collinear shapes; pi / 4 suits solid ones.
  ManifoldInfo info() const {
    return {.size = landmarks_ * dim_,
            .dimension = dimension_,
            .injectivity_radius = std::numbers::pi / (dim_ == 2 ? 2 : 4),
            .row = Shape(landmarks_, dim_)};
  }

  Vector project(VectorView ambient) const {
    Vector point = ambient;
    if (!to_preshape(point.data())) throw out_of_domain("the landmarks coincide");
    return point;
  }

  // The turning part X W solves S W + W S = X^T V - V^T X, where S = X^T X.
  Vector project_tangent(VectorView x, VectorView v) const {
    Vector tangent = v - x.dot(v) * x;
    BatchSpan rest(tangent.data(), landmarks_, dim_);
    for (auto column : rest.colwise()) column.array() -= column.mean();
    const Spectrum inertia(transposed_times(matrix(x), matrix(x)));
    const Matrix torque = 2 * skew_part(transposed_times(matrix(x), rest));
    rest -= times(matrix(x), skew_part(solve_sylvester(inertia, torque)));
    return tangent;
  }

  Vector exp(VectorView x, VectorView v) const {
    return project(std::cos(v.norm()) * x + sinc(v.norm()) * v);
  }

  void log_all(VectorView x, BatchView points, BatchSpan tangents) const {
    logs_at(x).write(points, tangents);
  }

  void distance_all(VectorView x, BatchView points, VectorSpan distances) const {
    logs_at(x).measure(points, distances);
  }

  // The least rotation that takes the directions in which X only grows or turns to those of the
  // aligned Y. In the plane that is parallel transport; in space, an isometry that agrees with it
  // to first order and on the geodesic's own velocity.
  void transport_all(VectorView x, VectorView y, BatchSpan tangents) const {
    Matrix aligned = matrix(y);
    arcs_from(x).turn(aligned.data());
    Svd back(transposed_times(aligned, matrix(y)));
    back.orient();
    const Matrix arrival = idle_directions(aligned);
    const DirectRotation rotation(idle_directions(matrix(x)), as_batch(arrival));
    for (auto v : tangents.rowwise()) {
      const Vector turned = flatten(rotation.turn(BatchView(v.data(), v.size(), 1)));
      v = project_tangent(y, flatten(times(matrix(turned), back.orthogonal())));
    }
  }

  void read_all(BatchView rows, BatchSpan points) const {
    lanes::read_rows(
        rows, points, [&](lanes::Pack* y) { return to_preshape(y); },
        [&](Vector row) {
          if (to_preshape(row.data())) return row;
          throw bad_input("expected a shape, found one collapsed to a single point");
        });
  }

  // In an orientation that depends on the shape alone: an outer landmark lies on the first axis.
  Vector write(VectorView point) const {
    Matrix axes = pivot_axes(matrix(point));
    if (determinant(axes) < 0) axes.row(dim_ - 1) *= -1;
    return flatten(times_transposed(matrix(point), axes));
  }

  // The mean after aligning each to one fixed shape, which turns similar shapes alike.
  Index centroid_size() const { return reference_.size(); }

  void add_to_centroid(BatchView points, const double* weights, VectorSpan sum) const {
    const Arcs arcs = arcs_from(reference_);
    const lanes::Logs aligned([&]<class Real>(Real* y) {
      arcs.turn(y);
      return LogTermOf<Real>{0, 0, 0};
    });
    aligned.add(points, weights, sum);
  }

  Vector centroid(VectorView mean) const { return project(mean); }

  mf_curvature add_logs(VectorView x, BatchView points, const Weigh& weigh, VectorSpan sum) const {
    return logs_at(x).add(points, weigh, sum);
  }

  mf_curvature add_chords(VectorView x, BatchView points, const Weigh& weigh,
                          VectorSpan sum) const {
    const Arcs arcs = arcs_from(x);
    return lanes::Logs([&](auto* y) { return arcs.chord(y); }).add(points, weigh, sum);
  }

 private:
  BatchView matrix(const VectorView& flat) const { return as_matrix(flat, dim_); }

  Arcs arcs_from(const VectorView& x) const { return {x, dim_, dimension_}; }

  lanes::Logs logs_at(const VectorView& x) const {
    return lanes::Logs([arcs = arcs_from(x)](auto* y) { return arcs.log(y); });
  }

  // In place. False if the landmarks differ by no more than the rounding of their coordinates.
  template <class Real>
  decltype(Real() < 0) to_preshape(Real* __restrict point) const {
    using std::abs;
    const Index size = landmarks_ * dim_;
    Real magnitude = 0;
    Real extent = 0;
    for (Index j = 0; j < dim_; ++j) {
      // From the first landmark, so that a far origin costs no digits.
      const Real origin = point[j];
      Real sum = 0;
      for (Index i = j; i < size; i += dim_) sum += point[i] - origin;
      const Real mean = sum / static_cast<double>(landmarks_);
      for (Index i = j; i < size; i += dim_) {
        point[i] = point[i] - origin - mean;
        extent = max(extent, abs(point[i]));
      }
      magnitude = max(magnitude, abs(origin));
    }
    // The squares are of numbers up to 1, which neither overflow nor all vanish.
    const Real shrink = 1 / max(extent, Real(std::numeric_limits<double>::min()));
    Real square = 0;
    for (Index i = 0; i < size; ++i) {
      point[i] = point[i] * shrink;
      square += point[i] * point[i];
    }
    const Real scale = 1 / sqrt(square);
    for (Index i = 0; i < size; ++i) point[i] = point[i] * scale;
    return extent > 4 * epsilon * magnitude && square < infinity;
  }

  // Orthonormal columns that span X and each X W with a skew W.
  Matrix idle_directions(const Matrix& x) const {
    Matrix rows(dim_ == 2 ? 2 : 4, x.size());
    rows.row(0) = flatten(x);
    for (Index k = 1; k < rows.rows(); ++k) {
      Matrix turn = Matrix::Zero(dim_, dim_);
      turn(k - 1, k % dim_) = 1;
      rows.row(k) = flatten(times(x, skew_part(turn)));
    }
    orthonormalise_rows(rows);
    return rows.transpose();
  }

  Index dim_;
  Index landmarks_;
  Index dimension_;
  Vector reference_;
};

}  // namespace
}  // namespace kendall

MF_PLUGIN(mf::manifold_with_generator<kendall::Kendall>())
