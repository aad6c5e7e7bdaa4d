// SO(n). A point is an n x n matrix X and a tangent is X W with a skew W. The metric is half the
// Frobenius product, so that a turn in one plane is as long as its angle.
#include <numbers>

#include "in_lanes.hpp"
#include "manifork/skew.hpp"
#include "manifork/tiles.hpp"
#include "manifork/wrapped_normal.hpp"
#include "three.hpp"

namespace rotations {
namespace {

using std::numbers::sqrt2;

class Rotations {
 public:
  Rotations(const Context& context, const Shape& row)
      : quaternions_(context.text("layout") != "matrix"),
        scalar_last_(context.text("layout") == "xyzw"),
        n_(quaternions_ ? 3 : square_side(row)) {
    if (quaternions_ && row.size() != 4) {
      throw bad_input("a quaternion has 4 columns, found ", row.size(),
                      "; choose them with data.columns");
    }
    if (n_ < 2) {
      throw bad_input("expected a square matrix (4, 9, 16, ... columns), found ", row.size(),
                      " columns");
    }
  }

  static Shape generated_shape(const Context& context) {
    const Index n = context.integer("dim");
    if (context.text("layout") == "matrix") return {n, n};
    if (n != 3) throw bad_input("quaternions need dim = 3, found ", n);
    return Shape(4);
  }

  ManifoldInfo info() const {
    return {.size = n_ * n_,
            .dimension = n_ * (n_ - 1) / 2,
            .injectivity_radius = std::numbers::pi,
            .row = quaternions_ ? Shape(4) : Shape(n_, n_)};
  }

  // SO(3) is a sphere of radius 2 with opposite points as one, and SO(2) a circle.
  double sectional_curvature() const { return n_ <= 3 ? 0.25 : unknown; }

  void check(VectorView point) const { from_matrix(point); }

  Vector project(VectorView ambient) const {
    Svd svd(matrix(ambient));
    svd.orient();
    if (!(svd.values.tail(2).sum() > 64 * epsilon * svd.values[0])) {
      throw out_of_domain("several rotations are equally near");
    }
    return flatten(svd.orthogonal());
  }

  Vector project_tangent(VectorView x, VectorView v) const { return tangent(x, velocity(x, v)); }
  static double inner(VectorView /*x*/, VectorView u, VectorView v) { return u.dot(v) / 2; }
  Vector riemannian_gradient(VectorView x, VectorView g) const { return 2 * project_tangent(x, g); }

  // Turns about the body's own axes: x, y and z in three dimensions.
  Batch basis(VectorView x) const {
    Batch tangents(info().dimension, n_ * n_);
    for (Index i = n_ - 1, next = 0; i > 0; --i) {
      for (Index j = i - 1; j >= 0; --j) {
        Matrix turn = Matrix::Zero(n_, n_);
        turn(i, j) = (i - j) % 2 == 1 ? 2 : -2;
        tangents.row(next++) = tangent(x, skew_part(turn));
      }
    }
    return tangents;
  }

  std::function<Vector(VectorView)> tangent_sampler(VectorView x) const {
    return [this, at = Vector(x)](VectorView draws) { return project_tangent(at, sqrt2 * draws); };
  }

  Vector exp(VectorView x, VectorView v) const {
    // The angles come from their squares, whose rounding would then turn the axis that should rest.
    if (v.norm() > 1e6) throw out_of_domain("a step of so many turns has no accurate end");
    return flatten(polar_factor(times(matrix(x), skew_exp(velocity(x, v)))));
  }

  void log_all(VectorView x, BatchView points, BatchSpan tangents) const {
    logs_at(x).write(points, tangents);
  }

  void distance_all(VectorView x, BatchView points, VectorSpan distances) const {
    logs_at(x).measure(points, distances);
  }

  // Parallel transport: X W -> X H W H, where H turns half way from X to Y.
  void transport_all(VectorView x, VectorView y, BatchSpan tangents) const {
    const Matrix half = skew_exp(body_log(x, y) / 2);
    for (auto v : tangents.rowwise()) {
      v = tangent(y, skew_part(transposed_times(half, times(velocity(x, v), half))));
    }
  }

  void read_all(BatchView rows, BatchSpan points) const {
    if (quaternions_) {
      lanes::read_rows(
          rows, points, [&](Pack* q) { return from_quaternions(q); },
          [&](VectorView row) { return flatten(from_quaternion(unit_quaternion(row.data()))); });
      return;
    }
    const auto together = [&](Pack* y) {
      return with_side([&](auto n) {
        const lanes::Mask orthogonal = lanes::Frames(y, n, n).check_and_orthonormalise();
        return orthogonal && keep_orientation(y, n);
      });
    };
    lanes::read_rows(rows, points, together, [&](VectorView row) { return from_matrix(row); });
  }

  Vector write(VectorView point) const {
    if (!quaternions_) return point;
    const Vector4d q = to_quaternion(Matrix3View(point.data()));
    return scalar_last_ ? Vector4d(q[1], q[2], q[3], q[0]) : q;
  }

  // The scale makes the embedding keep lengths.
  Index embedding_size() const { return n_ * n_; }
  static void embed_all(BatchView points, BatchSpan images) { images = points * (1 / sqrt2); }
  Vector nearest(VectorView image) const { return project(image); }
  Vector pull_back(VectorView x, VectorView v) const { return sqrt2 * project_tangent(x, v); }

  static void add_images(BatchView points, const double* weights, VectorSpan sum) {
    sum += simd::weighted_sum(points, weights) / sqrt2;
  }

  mf_curvature add_logs(VectorView x, BatchView points, const Weigh& weigh, VectorSpan sum) const {
    return logs_at(x).add(points, weigh, sum);
  }

 private:
  BatchView matrix(const VectorView& flat) const { return as_matrix(flat, n_); }

  Matrix velocity(VectorView x, VectorView v) const {
    return skew_part(transposed_times(matrix(x), matrix(v)));
  }

  Vector tangent(VectorView x, const Matrix& skew) const { return flatten(times(matrix(x), skew)); }

  // log(X^T Y), by way of Y - X, which is exact for nearby points.
  Matrix body_log(VectorView x, VectorView y) const {
    if (n_ == 3) {
      Vector3d turn;
      rotation_vector(Matrix3View(x.data()), Matrix3View(y.data()), {turn.data(), 3});
      return hat(turn);
    }
    Matrix relative = transposed_times(matrix(x), matrix(y) - matrix(x));
    relative.diagonal().array() += 1;
    return rotation_log(relative);
  }

  template <class Work>
  std::invoke_result_t<Work, Index> with_side(Work work) const {
    return lanes::with_size<2, 3, 4>(n_, work);
  }

  lanes::Logs logs_at(const VectorView& x) const {
    const auto together = [&](Pack* y) {
      return with_side([&](auto n) { return logs_in_lanes(x.data(), n, y); });
    };
    const auto alone = [&](VectorView y, VectorSpan tangent_out) {
      if (n_ == 3) {
        Vector3d turn;
        const LogTerm term =
            rotation_vector(Matrix3View(x.data()), Matrix3View(y.data()), {turn.data(), 3});
        Matrix3::Map(tangent_out.data()) = Matrix3View(x.data()) * hat(turn);
        return term;
      }
      const Matrix log = body_log(x, y);
      tangent_out = tangent(x, log);
      const Matrix squares = times(log, log);
      return describe(n_, log.squaredNorm(), squares.squaredNorm(),
                      times(squares, squares).squaredNorm());
    };
    return {together, alone};
  }

  lanes::Mask from_quaternions(Pack* q) const {
    const Pack length = sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);
    std::ranges::copy(scalar_last_ ? rotation_entries(q[3], q[0], q[1], q[2])
                                   : rotation_entries(q[0], q[1], q[2], q[3]),
                      q);
    return abs(length - 1) < file_rounding;
  }

  Vector4d unit_quaternion(const double* row) const {
    Vector4d q = scalar_last_ ? Vector4d(row[3], row[0], row[1], row[2]) : Vector4d(row);
    if (!(std::abs(q.norm() - 1) <= file_rounding)) {
      throw bad_input("expected a quaternion of length 1, found length ", q.norm());
    }
    return q;
  }

  Vector from_matrix(VectorView row) const {
    const Matrix nearest = checked_frame(
        matrix(row), n_ == 2 ? R"(; quaternions need "layout": "wxyz" or "xyzw")" : "");
    if (mf::determinant(nearest) < 0) {
      throw bad_input("expected a rotation, found a reflection, with determinant -1");
    }
    return flatten(nearest);
  }

  bool quaternions_;
  bool scalar_last_;
  Index n_;
};

}  // namespace
}  // namespace rotations

MF_PLUGIN(mf::manifold_with_generator<rotations::Rotations>())
