// SO(n). A point is an n x n matrix X and a tangent is X W with a skew W. The metric is half the
// Frobenius product, so that a turn in one plane is as long as its angle.
#include <numbers>

#include "manifork/skew.hpp"
#include "manifork/wrapped_normal.hpp"
#include "three.hpp"

namespace rotations {
namespace {

using namespace mf;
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

  Vector log(VectorView x, VectorView y) const { return tangent(x, body_log(x, y)); }
  double distance(VectorView x, VectorView y) const { return body_log(x, y).norm() / sqrt2; }

  // Parallel transport: X W -> X H W H, where H turns half way from X to Y.
  void transport_all(VectorView x, VectorView y, BatchSpan tangents) const {
    const Matrix half = skew_exp(body_log(x, y) / 2);
    for (auto v : tangents.rowwise()) {
      v = tangent(y, skew_part(transposed_times(half, times(velocity(x, v), half))));
    }
  }

  void read_all(BatchView rows, BatchSpan points) const {
    for (Index i = 0; i < rows.rows(); ++i) {
      at_row(i, [&] {
        if (quaternions_) {
          Matrix3::Map(&points(i, 0)) = from_quaternion(unit_quaternion(row_of(rows, i).data()));
        } else if (n_ != 3 ||
                   !read_nearly_exact(Matrix3View(row_of(rows, i).data()), &points(i, 0))) {
          points.row(i) = from_matrix(row_of(rows, i));
        }
      });
    }
  }

  Vector write(VectorView point) const {
    if (!quaternions_) return point;
    const Vector4d q = to_quaternion(Matrix3View(point.data()));
    return scalar_last_ ? Vector4d(q[1], q[2], q[3], q[0]) : q;
  }

  // The scale makes the embedding keep lengths.
  Index embedding_size() const { return n_ * n_; }
  static Vector embed(VectorView point) { return point / sqrt2; }
  Vector nearest(VectorView image) const { return project(image); }
  Vector pull_back(VectorView x, VectorView v) const { return sqrt2 * project_tangent(x, v); }

  static void add_images(BatchView points, const double* weights, VectorSpan sum) {
    for (Index i = 0; i < points.rows(); ++i) {
      sum += (weights != nullptr ? weights[i] : 1) / sqrt2 * row_of(points, i);
    }
  }

  mf_curvature add_logs(VectorView x, BatchView points, const Weigh& weigh, VectorSpan sum) const {
    Vector turns = Vector::Zero(n_ == 3 ? 3 : n_ * n_);
    const auto log_of = [&](VectorView y, VectorSpan log) {
      if (n_ == 3) return rotation_vector(Matrix3View(x.data()), Matrix3View(y.data()), log);
      log = flatten(body_log(x, y));
      return describe(matrix(log));
    };
    const mf_curvature total = sum_logs(points, weigh, {turns.data(), turns.size()}, log_of);
    sum += tangent(x, n_ == 3 ? Matrix(hat(turns)) : Matrix(matrix(turns)));
    return total;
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

  // The log has the eigenvalues i a_k, with both signs of each angle. The Hessian has t cot t for
  // t = |a_k + a_l| / 2 over the pairs k < l.
  LogTerm describe(const MatrixView& log) const {
    Vector angles = Spectrum(transposed_times(log, log)).values.cwiseAbs().cwiseSqrt();
    std::sort(angles.begin(), angles.end(), std::greater<>());
    LogTerm term{log.norm() / sqrt2, 0, 1};
    for (Index k = 0; k < n_; ++k) {
      if (k % 2 == 1) angles[k] *= -1;
      for (Index l = 0; l < k; ++l) {
        const double half_sum = std::min(std::abs(angles[k] + angles[l]) / 2, std::numbers::pi);
        term.mean_curvature += t_cot_t(half_sum) / static_cast<double>(info().dimension);
        term.least_curvature = std::min(term.least_curvature, t_cot_t(half_sum));
      }
    }
    return term;
  }

  Vector4d unit_quaternion(const double* row) const {
    Vector4d q = scalar_last_ ? Vector4d(row[3], row[0], row[1], row[2]) : Vector4d(row);
    if (!(std::abs(q.norm() - 1) <= file_rounding)) {
      throw bad_input("expected a quaternion of length 1, found length ", q.norm());
    }
    return q;
  }

  // One Newton step towards the nearest rotation is enough for most files.
  static bool read_nearly_exact(Matrix3View given, double* point) {
    const Matrix3 defect = given.transpose() * given - Matrix3::Identity();
    if (!(defect.squaredNorm() < 1e-16 && rotations::determinant(given) > 0)) return false;
    Matrix3::Map(point) = given;
    if (defect.norm() > 4 * epsilon) Matrix3::Map(point) -= given * defect / 2;
    return true;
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
