// The subspaces of dimension r in R^M. A point is any M x r matrix X with orthonormal columns that
// span it, and a tangent there is an M x r matrix with X^T V = 0. Every cost is O(M r^2).
#include <numbers>

#include "angles.hpp"
#include "manifork/skew.hpp"
#include "manifork/subspaces.hpp"
#include "manifork/wrapped_normal.hpp"
#include "sketch.hpp"

namespace grassmann {
namespace {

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

  void log_all(VectorView x, BatchView points, BatchSpan tangents) const {
    logs_at(x).write(points, tangents);
  }

  void distance_all(VectorView x, BatchView points, VectorSpan distances) const {
    logs_at(x).measure(points, distances);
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
  void read_all(BatchView rows, BatchSpan points) const {
    lanes::read_rows(
        rows, points,
        [&](Pack* y) { return with_rank([&](auto r) { return read_in_lanes(y, r); }); },
        [&](VectorView row) { return read_alone(row); });
  }

  // A basis that depends on the subspace alone: the projections of the axes that lie most within
  // it, made orthonormal in turn.
  Vector write(VectorView point) const {
    return flatten(times_transposed(matrix(point), pivot_axes(matrix(point))));
  }

  Index centroid_size() const { return sketch_.size(); }

  void add_to_centroid(BatchView points, const double* weights, VectorSpan sum) const {
    sketch_.add(points, weights, sum);
  }

  // In its written basis, since the signs of eigenvectors depend on rounding.
  Vector centroid(VectorView mean) const { return write(flatten(sketch_.leading_subspace(mean))); }

  mf_curvature add_logs(VectorView x, BatchView points, const Weigh& weigh, VectorSpan sum) const {
    return add(logs_at(x), x, points, weigh, sum);
  }

  mf_curvature add_chords(VectorView x, BatchView points, const Weigh& weigh,
                          VectorSpan sum) const {
    return add(chords_at(x), x, points, weigh, sum);
  }

 private:
  BatchView matrix(const VectorView& flat) const { return as_matrix(flat, rank_); }

  template <class Work>
  std::invoke_result_t<Work, Index> with_rank(Work work) const {
    return lanes::with_size<1, 2, 3>(rank_, work);
  }

  lanes::Logs logs_at(const VectorView& x) const {
    return {[&](Pack* y) {
              return with_rank([&](auto r) { return logs_in_lanes(x.data(), rows_, r, y); });
            },
            [&](VectorView y, VectorSpan log) {
              const PrincipalAngles pair(matrix(x), matrix(y));
              log = flatten(pair.log());
              return describe_log(rows_, rank_, pair.angles.data());
            }};
  }

  lanes::Logs chords_at(const VectorView& x) const {
    return {[&](Pack* y) {
              return with_rank([&](auto r) { return chords_in_lanes(x.data(), rows_, r, y); });
            },
            [&](VectorView y, VectorSpan chord) {
              const Matrix sines = across(matrix(x), matrix(y));
              chord = flatten(times(sines, transposed_times(matrix(y), matrix(x))));
              return describe_chord(rows_, rank_, sines.squaredNorm());
            }};
  }

  // The terms lean towards X by rounding, which would outlast them where they cancel.
  mf_curvature add(const lanes::Logs& terms, VectorView x, BatchView points, const Weigh& weigh,
                   VectorSpan sum) const {
    Vector own = Vector::Zero(sum.size());
    const mf_curvature curvature = terms.add(points, weigh, {own.data(), own.size()});
    sum += project_tangent(x, own);
    return curvature;
  }

  Vector read_alone(VectorView row) const {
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

  template <class Rank>
  lanes::Mask read_in_lanes(Pack* points, Rank r) const {
    const lanes::Frames y(points, rows_, r);
    const auto gram = y.gram();
    lanes::Mask plain = Pack(0) < 1;
    lanes::Mask unit = plain;
    const auto is_unit = [&](Index j) { return abs(sqrt(gram(j, j)) - 1) < file_rounding; };
    lanes::repeat(r, [&](Index j) {
      plain = plain && gram(j, j) > 1e-200 && gram(j, j) < 1e200;
      unit = unit && is_unit(j);
    });
    if (!any(!unit)) return y.orthonormalise(gram, plain);
    for (Index j = 0; j < r; ++j) {
      const Pack scale = choose(is_unit(j), 1, 1 / sqrt(gram(j, j)));
      for (Index i = 0; i < rows_; ++i) points[i * r + j] = scale * points[i * r + j];
    }
    return y.orthonormalise(y.gram(), plain);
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
