// Symmetric positive definite matrices. Points and tangents are whole n x n matrices.
#include "in_lanes.hpp"
#include "manifork/wrapped_normal.hpp"

namespace spd {
namespace {

using namespace mf;

Metric metric_named(const std::string& name) {
  if (name == "affine") return Metric::affine;
  return name == "bures" ? Metric::bures : Metric::log_euclidean;
}

class Spd {
 public:
  Spd(const Context& context, const Shape& row)
      : layout_(context, row), metric_(metric_named(context.text("metric"))), n_(layout_.side()) {}

  static Shape generated_shape(const Context& context) {
    return Layout::shape_for(context.text("layout"), context.integer("dim"));
  }

  // A Bures geodesic can end, but two points have one geodesic and any data have one mean.
  ManifoldInfo info() const {
    return {.size = n_ * n_,
            .dimension = n_ * (n_ + 1) / 2,
            .row = layout_.row_shape(),
            .rows_are_points = layout_.rows_are_points()};
  }

  void check(VectorView point) const { checked(matrix(point)); }

  // The cone is open, so a matrix outside it has no nearest point.
  Vector project(VectorView ambient) const {
    const Matrix symmetric = symmetric_part(matrix(ambient));
    if (!definite(symmetric)) throw out_of_domain("the matrix is not positive definite");
    return flatten(symmetric);
  }

  Vector project_tangent(VectorView /*x*/, VectorView v) const {
    return flatten(symmetric_part(matrix(v)));
  }

  double inner(VectorView x, VectorView u, VectorView v) const {
    const auto at = frame(x);
    return at->inner(at->coordinates(matrix(u)), at->coordinates(matrix(v)));
  }

  Vector riemannian_gradient(VectorView x, VectorView euclidean) const {
    const auto at = frame(x);
    const Matrix dual = congruence(at->backward.transpose(), matrix(euclidean));
    return flatten(at->tangent(dual.cwiseQuotient(at->slopes).cwiseQuotient(at->weights)));
  }

  Batch basis(VectorView x) const {
    const auto to_tangent = tangent_sampler(x);
    Batch tangents(info().dimension, n_ * n_);
    for (Index i = 0, next = 0; i < n_; ++i) {
      for (Index j = i; j < n_; ++j) {
        const Vector axis = Vector::Unit(n_ * n_, i * n_ + j);
        tangents.row(next++) = (i == j ? 1 : std::sqrt(2.0)) * to_tangent(axis);
      }
    }
    return tangents;
  }

  std::function<Vector(VectorView)> tangent_sampler(VectorView x) const {
    return [this, at = frame(x)](VectorView draws) {
      const Matrix s = symmetric_part(matrix(draws)).cwiseQuotient(at->weights.cwiseSqrt());
      return flatten(at->tangent(s));
    };
  }

  // Eigenvalues from about 1/4 to 4.
  Vector random_point(Random& random) const {
    const Vector draws = random.normal(n_ * n_) / std::sqrt(static_cast<double>(n_));
    const Spectrum logs(symmetric_part(matrix(draws)));
    return flatten(symmetric_part(logs.map([](double value) { return std::exp(value); })));
  }

  Vector exp(VectorView x, VectorView v) const {
    const auto at = frame(x);
    // The second-order term of so short a step is below rounding, and the sum rounds only once.
    if (at->relative_size(matrix(v)) < 1e-8) return project(x + v);
    return project(flatten(at->exp(at->coordinates(matrix(v)))));
  }

  void log_all(VectorView x, BatchView points, BatchSpan tangents) const {
    logs_in(*frame(x), true).write(points, tangents);
  }

  void distance_all(VectorView x, BatchView points, VectorSpan distances) const {
    logs_in(*frame(x)).measure(points, distances);
  }

  void transport_all(VectorView x, VectorView y, BatchSpan tangents) const {
    if (tangents.rows() == 0) return;
    const auto carry = metric_ == Metric::affine ? affine_transport(x, y) : frame_transport(x, y);
    for (Index i = 0; i < tangents.rows(); ++i) {
      BatchSpan tangent(&tangents(i, 0), n_, n_);
      tangent = carry(tangent);
    }
  }

  void read_all(BatchView rows, BatchSpan points) const {
    const auto together = [&](Pack* y) {
      layout_.expand(y);
      return are_points(y);
    };
    lanes::read_rows(rows, points, together, [&](VectorView row) {
      Matrix given(n_, n_);
      std::ranges::copy(row, given.data());
      layout_.expand(given.data());
      return flatten(checked(given));
    });
  }

  Vector write(VectorView point) const { return layout_.write(matrix(point)); }

  // The arithmetic mean, which is also the extrinsic one.
  Index centroid_size() const { return n_ * n_; }
  Vector centroid(VectorView mean) const { return project(mean); }

  void add_to_centroid(BatchView points, const double* weights, VectorSpan sum) const {
    after_check([]<class Real>(Real* /*y*/) {
      return LogTermOf<Real>{0, 0, 0};
    }).add(points, weights, sum);
  }

  mf_curvature add_logs(VectorView x, BatchView points, const Weigh& weigh, VectorSpan sum) const {
    const auto at = frame(x);
    Matrix coordinates = Matrix::Zero(n_, n_);
    const mf_curvature total = logs_in(*at).add(points, weigh, {coordinates.data(), n_ * n_});
    sum += flatten(at->tangent(coordinates));
    return total;
  }

  // The chord is Y - X. It stands in for an embedding, which could not tell a solver that the
  // curvature depends on the units: near Y it is |V|^2 over V's squared length, here for V = X.
  mf_curvature add_chords(VectorView x, BatchView points, const Weigh& weigh,
                          VectorSpan sum) const {
    const double curvature = x.squaredNorm() / inner(x, x, x);
    Vector chords = Vector::Zero(x.size());
    const auto subtract = [&]<class Real>(Real* y) {
      using std::sqrt;
      Real square = 0;
      for (Index k = 0; k < x.size(); ++k) {
        y[k] -= x[k];
        square += y[k] * y[k];
      }
      return LogTermOf<Real>{sqrt(square), curvature, unknown};
    };
    const mf_curvature total =
        after_check(subtract).add(points, weigh, {chords.data(), chords.size()});
    sum += riemannian_gradient(x, chords);
    return total;
  }

 private:
  using Transport = std::function<Matrix(const MatrixView&)>;

  BatchView matrix(const VectorView& flat) const { return as_matrix(flat, n_); }
  std::shared_ptr<const Frame> frame(VectorView x) const { return Frame::at(metric_, matrix(x)); }

  template <class Work>
  std::invoke_result_t<Work, Index> with_side(Work work) const {
    return lanes::with_size<2, 3>(n_, work);
  }

  lanes::Mask are_points(Pack* y) const {
    return with_side([&](auto n) { return check_in_lanes(y, n); });
  }

  // A pass that checks each row, and then applies a formula for doubles and packs.
  template <class Formula>
  lanes::Logs after_check(Formula formula) const {
    const auto together = [=, this](Pack* y) {
      const lanes::Mask sound = are_points(y);
      LogTermOf<Pack> terms = formula(y);
      terms.distance = choose(sound, terms.distance, unknown);
      return terms;
    };
    return {together, [=, this](VectorView y, VectorSpan term) {
              term = flatten(checked(matrix(y)));
              return formula(term.data());
            }};
  }

  // In the frame's coordinates, or as tangents.
  lanes::Logs logs_in(const Frame& at, bool as_tangents = false) const {
    const auto together = [&at, as_tangents, this](Pack* y) {
      return with_side([&](auto n) {
        const LogTermOf<Pack> terms = logs_in_lanes(at, y, n);
        if (as_tangents) to_tangents(at, y, n);
        return terms;
      });
    };
    return {together, [&at, as_tangents, this](VectorView y, VectorSpan log) {
              const Matrix s = at.log(checked(matrix(y)));
              log = flatten(as_tangents ? at.tangent(s) : s);
              return at.describe(at.inner(s, s), s.trace());
            }};
  }

  // Parallel transport: V -> E V E^T with E = (Y X^-1)^(1/2).
  Transport affine_transport(VectorView x, VectorView y) const {
    const auto at = frame(x);
    const Matrix root = at->spectrum_of(matrix(y)).map([](double m) { return std::sqrt(m); });
    return [at, back = times(at->backward, root)](const MatrixView& v) {
      return congruence(back, congruence(at->forward, v));
    };
  }

  // Keeps the orthonormal coordinates, as a matrix in the fixed axes. That is parallel transport
  // for the log-Euclidean metric. Bures's has no closed form, and this is an isometry in its place.
  Transport frame_transport(VectorView x, VectorView y) const {
    const auto from = frame(x);
    const auto to = frame(y);
    return [from, to, turn = times_transposed(to->axes, from->axes)](const MatrixView& v) {
      const Matrix unit = from->coordinates(v).cwiseProduct(from->weights.cwiseSqrt());
      return to->tangent(congruence(turn, unit).cwiseQuotient(to->weights.cwiseSqrt()));
    };
  }

  Layout layout_;
  Metric metric_;
  Index n_;
};

}  // namespace
}  // namespace spd

MF_PLUGIN(mf::manifold_with_generator<spd::Spd>())
