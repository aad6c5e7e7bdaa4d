// Kendall's shape space. A point is a preshape X: a row for each landmark, centred and of norm 1.
// X R is the same point for a rotation R, and a tangent has no part that only turns X.
#include <numbers>

#include "alignment.hpp"
#include "manifork/log_sum.hpp"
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

// The great circle from X to the nearest rotation of Y, which is cos X + (a tangent of length sin).
struct Arc {
  double cosine;
  double sine;
  double firmness;  // As `align` returns it.

  double angle() const { return std::atan2(sine, cosine); }

  // As X moves the best rotation gives way, which bends the cosine up by at most this.
  double give() const { return sine * sine / std::max(firmness, epsilon); }
};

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
    Vector point(ambient.size());
    if (!to_preshape(ambient, point.data())) throw out_of_domain("the landmarks coincide");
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

  Vector log(VectorView x, VectorView y) const {
    Vector tangent(x.size());
    describe_log(x, y, {tangent.data(), tangent.size()});
    return tangent;
  }

  // The least rotation that takes the directions in which X only grows or turns to those of the
  // aligned Y. In the plane that is parallel transport; in space, an isometry that agrees with it
  // to first order and on the geodesic's own velocity.
  void transport_all(VectorView x, VectorView y, BatchSpan tangents) const {
    Matrix aligned(landmarks_, dim_);
    align(matrix(x), matrix(y), {aligned.data(), landmarks_, dim_});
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
    for (Index i = 0; i < rows.rows(); ++i) {
      if (to_preshape(row_of(rows, i), &points(i, 0))) continue;
      at_row(i, [] { throw bad_input("expected a shape, found one collapsed to a single point"); });
    }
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
    Vector aligned(sum.size());
    for (Index i = 0; i < points.rows(); ++i) {
      align(matrix(reference_), matrix(row_of(points, i)), {aligned.data(), landmarks_, dim_});
      sum += (weights != nullptr ? weights[i] : 1) * aligned;
    }
  }

  Vector centroid(VectorView mean) const { return project(mean); }

  mf_curvature add_logs(VectorView x, BatchView points, const Weigh& weigh, VectorSpan sum) const {
    return sum_logs(points, weigh, sum,
                    [&](VectorView y, VectorSpan log) { return describe_log(x, y, log); });
  }

  // The chord is sin d, the full Procrustes distance. In the plane it is the distance between the
  // Hermitian matrices z z* / sqrt 2.
  mf_curvature add_chords(VectorView x, BatchView points, const Weigh& weigh,
                          VectorSpan sum) const {
    return sum_logs(points, weigh, sum, [&](VectorView y, VectorSpan log) {
      const Arc arc = arc_to(x, y, log);
      log *= arc.cosine;
      const double across = arc.cosine * arc.cosine;
      const double drop = arc.sine * arc.sine;
      const double give = arc.cosine * arc.give();
      return LogTerm{arc.sine, across - (drop + give) / static_cast<double>(dimension_),
                     across - std::max(drop, give)};
    });
  }

 private:
  BatchView matrix(const VectorView& flat) const { return as_matrix(flat, dim_); }

  // False if the landmarks differ by no more than the rounding of their coordinates.
  bool to_preshape(VectorView given, double* point) const {
    double magnitude = 0;
    double extent = 0;
    for (Index j = 0; j < dim_; ++j) {
      // From the first landmark, so that a far origin costs no digits.
      double sum = 0;
      for (Index i = j; i < given.size(); i += dim_) sum += given[i] - given[j];
      const double mean = sum / static_cast<double>(landmarks_);
      for (Index i = j; i < given.size(); i += dim_) {
        point[i] = given[i] - given[j] - mean;
        extent = std::max(extent, std::abs(point[i]));
      }
      magnitude = std::max(magnitude, std::abs(given[j]));
    }
    if (!(extent > 4 * epsilon * magnitude)) return false;
    VectorSpan preshape(point, given.size());
    preshape /= extent;
    const double size = preshape.norm();
    preshape /= size;
    return std::isfinite(size);
  }

  // Writes the tangent of length sin.
  Arc arc_to(VectorView x, VectorView y, VectorSpan heading) const {
    const double firmness = align(matrix(x), matrix(y), {heading.data(), landmarks_, dim_});
    heading -= x;
    const double along = x.dot(heading);
    heading -= along * x;
    return {1 + along, heading.norm(), firmness};
  }

  // The sphere's Hessian, 1 towards y and d cot d across, less what the alignment gives.
  LogTerm describe_log(VectorView x, VectorView y, VectorSpan log) const {
    const Arc arc = arc_to(x, y, log);
    const double distance = arc.angle();
    const double stretch = arc.sine > 0 ? distance / arc.sine : 1;
    log *= stretch;
    const double across = stretch * arc.cosine;
    const double give = stretch * arc.give();
    return {distance, across + (1 - across - give) / static_cast<double>(dimension_),
            across - give};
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
