// The subspaces of dimension r in R^M. A point is any M x r matrix X with orthonormal columns that
// span it, and a tangent there is an M x r matrix with X^T V = 0. Every cost is O(M r^2).
#include <numbers>

#include "manifork/log_sum.hpp"
#include "manifork/skew.hpp"
#include "manifork/subspaces.hpp"
#include "manifork/wrapped_normal.hpp"
#include "sketch.hpp"

namespace grassmann {
namespace {

using namespace mf;

// With X^T Y = U cos V^T, the columns of X U turn into those of Y V through the principal angles.
// Those come from both sine and cosine, to keep their digits at 0 and at a right angle.
struct PrincipalAngles {
  Svd cosines;
  Matrix headings;  // (I - X X^T) Y V, whose columns have the sines as lengths.
  Vector sines;
  Vector angles;  // Rising.

  PrincipalAngles(const MatrixView& x, const MatrixView& y)
      : cosines(transposed_times(x, y)),
        headings(times_transposed(across(x, y), cosines.right)),
        sines(transposed_times(headings, headings).diagonal().cwiseSqrt()),
        angles(sines.size()) {
    for (Index j = 0; j < sines.size(); ++j) angles[j] = std::atan2(sines[j], cosines.values[j]);
  }

  Matrix stretched(const Vector& factors) const {
    return times(headings, scale_rows(factors, cosines.left));
  }

  Matrix log() const {
    return stretched((sines.array() > 0).select(angles.cwiseQuotient(sines), 1));
  }
};

class Grassmann {
 public:
  Grassmann(const Context& context, const Shape& row)
      : shape_(frame_shape(context, row)),
        rows_(shape_.extents[0]),
        rank_(shape_.extents[1]),
        qr_(context.has("retraction") && context.text("retraction") == "qr"),
        sketch_(rows_, rank_) {}

  static Shape generated_shape(const Context& context) { return {context.integer("dim"), 0}; }

  ManifoldInfo info() const {
    return {.size = shape_.size(),
            .dimension = rank_ * (rows_ - rank_),
            .injectivity_radius = rank_ < rows_ ? std::numbers::pi / 2 : infinity,
            .row = shape_};
  }

  Vector project(VectorView ambient) const { return flatten(polar_factor(matrix(ambient))); }

  Vector project_tangent(VectorView x, VectorView v) const {
    if (rank_ == rows_) return Vector::Zero(v.size());
    const Matrix along = times(matrix(x), transposed_times(matrix(x), matrix(v)));
    return v - view(along.data(), along.size());
  }

  Vector retract(VectorView x, VectorView v) const {
    const Matrix moved = matrix(x) + matrix(v);
    return flatten(qr_ ? qr_factor(moved) : polar_factor(moved));
  }

  // Y (X^T Y)^-1 - X. Both retractions reach the same subspace, so this inverts either.
  Vector inverse_retract(VectorView x, VectorView y) const {
    const PrincipalAngles pair(matrix(x), matrix(y));
    if (!(pair.cosines.values[rank_ - 1] > 16 * epsilon)) {
      throw out_of_domain("no retraction reaches a subspace at a right angle");
    }
    return flatten(pair.stretched(pair.cosines.values.cwiseInverse()));
  }

  Vector exp(VectorView x, VectorView v) const {
    return flatten(polar_factor(turn_towards(matrix(x), matrix(v))));
  }

  Vector log(VectorView x, VectorView y) const {
    return flatten(PrincipalAngles(matrix(x), matrix(y)).log());
  }

  double distance(VectorView x, VectorView y) const {
    return PrincipalAngles(matrix(x), matrix(y)).angles.norm();
  }

  // Parallel transport, into Y's own basis.
  void transport_all(VectorView x, VectorView y, BatchSpan tangents) const {
    if (tangents.rows() == 0) return;
    const DirectRotation rotation(matrix(x), matrix(y));
    const Matrix change_of_basis = rotation.change_of_basis();
    for (Index i = 0; i < tangents.rows(); ++i) {
      BatchSpan tangent(&tangents(i, 0), rows_, rank_);
      tangent = rotation.turn(times(tangent, change_of_basis));
    }
  }

  // Any independent columns will do, whatever their lengths.
  Vector read(VectorView row) const {
    Matrix columns = matrix(row);
    for (auto column : columns.colwise()) {
      const double length = column.stableNorm();
      if (length > 0 && std::abs(length - 1) > file_rounding) column /= length;
    }
    if (!within_domain([&] { columns = polar_factor(columns); })) {
      throw bad_input("expected ", rank_, " independent columns, found a matrix of lower rank");
    }
    return flatten(columns);
  }

  // A basis that depends on the subspace alone: the projections of the axes that lie most within
  // it, made orthonormal in turn.
  Vector write(VectorView point) const {
    return flatten(times_transposed(matrix(point), pivot_axes(matrix(point))));
  }

  Index centroid_size() const { return sketch_.size(); }

  void add_to_centroid(BatchView points, const double* weights, VectorSpan sum) const {
    for (Index i = 0; i < points.rows(); ++i) {
      sum += (weights != nullptr ? weights[i] : 1) * flatten(sketch_.of(matrix(row_of(points, i))));
    }
  }

  // In its written basis, since the signs of eigenvectors depend on rounding.
  Vector centroid(VectorView mean) const { return write(flatten(sketch_.leading_subspace(mean))); }

  mf_curvature add_logs(VectorView x, BatchView points, const Weigh& weigh, VectorSpan sum) const {
    return sum_logs(points, weigh, sum, [&](VectorView y, VectorSpan log) {
      const PrincipalAngles pair(matrix(x), matrix(y));
      log = flatten(pair.log());
      const mf_curvature own = curvature(pair.angles.tail(std::min(rank_, rows_ - rank_)));
      return LogTerm{pair.angles.norm(), own.mean, own.least};
    });
  }

  // The embedding is X X^T / sqrt 2, where the distance is the 2-norm of the sines. With
  // C = X^T Y and S = (I - X X^T) Y, the Hessian is V -> V C C^T - S S^T V.
  mf_curvature add_chords(VectorView x, BatchView points, const Weigh& weigh,
                          VectorSpan sum) const {
    const double spread =
        1 / static_cast<double>(rank_) + 1 / static_cast<double>(std::max<Index>(rows_ - rank_, 1));
    return sum_logs(points, weigh, sum, [&](VectorView y, VectorSpan log) {
      const Matrix sines = across(matrix(x), matrix(y));
      const double square = sines.squaredNorm();
      log = flatten(times(sines, transposed_times(matrix(y), matrix(x))));
      return LogTerm{std::sqrt(square), 1 - spread * square, 1 - 2 * std::min(square, 1.0)};
    });
  }

 private:
  BatchView matrix(const VectorView& flat) const { return as_matrix(flat, rank_); }

  // The Hessian's eigenvalues are t cot t, where t is 0 once for each angle, each angle |M - 2r|
  // times, and the sum and the difference of each two.
  mf_curvature curvature(VectorView angles) const {
    if (angles.size() == 0) return {1, 1};
    const auto repeats = static_cast<double>(std::abs(rows_ - 2 * rank_));
    double trace = 0;
    double least = 1;
    for (Index i = 0; i < angles.size(); ++i) {
      const double alone = repeats > 0 ? t_cot_t(angles[i]) : 1;
      trace += 1 + repeats * alone;
      least = std::min(least, alone);
      for (Index j = 0; j < i; ++j) {
        const double together = t_cot_t(angles[i] + angles[j]);
        trace += together + t_cot_t(angles[i] - angles[j]);
        least = std::min(least, together);
      }
    }
    return {trace / static_cast<double>(rank_ * (rows_ - rank_)), least};
  }

  Shape shape_;
  Index rows_;
  Index rank_;
  bool qr_;
  Sketch sketch_;
};

}  // namespace
}  // namespace grassmann

MF_PLUGIN(mf::manifold_with_generator<grassmann::Grassmann>())
