// The product of any manifolds. A row, a point or a tangent is those of the factors, end to end.
#include "joint_pass.hpp"
#include "manifork/wrapped_normal.hpp"

namespace product {
namespace {

using namespace mf;

Eigen::Map<const Vector> part(const Factor& factor, const VectorView& whole) {
  return view(whole.data() + factor.offset, factor.space.size());
}

template <class Rows>
auto parts(const Factor& factor, Rows& rows) {
  return rows.middleCols(factor.offset, factor.space.size());
}

BatchSpan span_of(Batch& batch) { return {batch.data(), batch.rows(), batch.cols()}; }

class Product {
 public:
  Product(const Context& context, const Shape& row)
      : factors_(make_factors(context, row.size())),
        info_{0, 0, infinity, Shape(row.size()), true} {
    for (const Factor& factor : factors_) {
      info_.size += factor.space.size();
      info_.rows_are_points = info_.rows_are_points && factor.space.rows_are_points();
      info_.dimension += factor.space.dimension();
      info_.injectivity_radius =
          std::min(info_.injectivity_radius, factor.space.injectivity_radius());
    }
  }

  static Shape generated_shape(const Context& context) {
    Index total = 0;
    for (const Choice& choice : choices_of(context)) {
      if (choice.columns == 0) return Shape(context.integer("dim"));
      total += choice.columns;
    }
    return Shape(total);
  }

  ManifoldInfo info() const { return info_; }

  void check(VectorView x) const {
    for (const Factor& f : factors_) {
      in_factor(f.number, [&] { f.space.check(BatchView(part(f, x).data(), 1, f.space.size())); });
    }
  }

  Vector project(VectorView ambient) const { return each(&Manifold::project, ambient); }
  Vector retract(VectorView x, VectorView v) const { return each(&Manifold::retract, x, v); }
  Vector exp(VectorView x, VectorView v) const { return each(&Manifold::exp, x, v); }

  Vector project_tangent(VectorView x, VectorView v) const {
    return each(&Manifold::project_tangent, x, v);
  }

  Vector riemannian_gradient(VectorView x, VectorView euclidean) const {
    return each(&Manifold::riemannian_gradient, x, euclidean);
  }

  double inner(VectorView x, VectorView u, VectorView v) const {
    double sum = 0;
    for (const Factor& f : factors_) sum += f.space.inner(part(f, x), part(f, u), part(f, v));
    return sum;
  }

  Vector random_point(Random& random) const {
    return join([&](const Factor& f) {
      return f.space.random_point(static_cast<uint64_t>(random.uniform(1)[0] * 0x1p53));
    });
  }

  Batch basis(VectorView x) const {
    Batch tangents = Batch::Zero(info_.dimension, info_.size);
    Index next = 0;
    for (const Factor& f : factors_) {
      parts(f, tangents).middleRows(next, f.space.dimension()) = f.space.basis(part(f, x));
      next += f.space.dimension();
    }
    return tangents;
  }

  std::function<Vector(VectorView)> tangent_sampler(VectorView x) const {
    return [axes = basis(x)](VectorView draws) -> Vector {
      return (draws.head(axes.rows()).asDiagonal() * axes).colwise().sum();
    };
  }

  void log_all(VectorView x, BatchView points, BatchSpan tangents) const {
    for (const Factor& f : factors_) {
      const Batch own = columns_of(points, f.offset, f.space.size());
      set_columns(tangents, f.offset, f.space.logs(part(f, x), as_batch(own)));
    }
  }

  void distance_all(VectorView x, BatchView points, VectorSpan distances) const {
    distances.setZero();
    for (const Factor& f : factors_) {
      const Batch own = columns_of(points, f.offset, f.space.size());
      distances += f.space.distances(part(f, x), as_batch(own)).cwiseAbs2();
    }
    distances = distances.cwiseSqrt();
  }

  void transport_all(VectorView x, VectorView y, BatchSpan tangents) const {
    for (const Factor& f : factors_) {
      Batch own = parts(f, tangents);
      f.space.transport_all(part(f, x), part(f, y), span_of(own));
      parts(f, tangents) = own;
    }
  }

  void read_all(BatchView rows, BatchSpan points) const {
    check_each([&](const Factor& f) {
      const Batch given = columns_of(rows, f.column, f.columns());
      Batch own(rows.rows(), f.space.size());
      f.space.read_all(as_batch(given), span_of(own));
      set_columns(points, f.offset, own);
    });
  }

  Vector write(VectorView x) const {
    Vector row(info_.row.size());
    for (const Factor& f : factors_) row.segment(f.column, f.columns()) = f.space.write(part(f, x));
    return row;
  }

  Index centroid_size() const {
    Index size = 0;
    for (const Factor& f : factors_) size += f.space.centroid_size();
    return size;
  }

  void add_to_centroid(BatchView points, const double* weights, VectorSpan sum) const {
    double* next = sum.data();
    check_each([&](const Factor& f) {
      const Batch own = columns_of(points, f.offset, f.space.size());
      f.space.add_to_centroid(as_batch(own), weights,
                              std::exchange(next, next + f.space.centroid_size()));
    });
  }

  Vector centroid(VectorView mean) const {
    const double* next = mean.data();
    return join([&](const Factor& f) {
      const Index size = f.space.centroid_size();
      return f.space.centroid(view(std::exchange(next, next + size), size));
    });
  }

  mf_curvature add_logs(VectorView x, BatchView points, const Weigh& weigh, VectorSpan sum) const {
    return JointPass(factors_, Distance::geodesic, x, points, weigh, sum).run();
  }

  mf_curvature add_chords(VectorView x, BatchView points, const Weigh& weigh,
                          VectorSpan sum) const {
    return JointPass(factors_, Distance::chordal, x, points, weigh, sum).run();
  }

 private:
  // Visits every factor even if one refuses a row, so that the error is that of the first bad row.
  template <class Visit>
  void check_each(Visit visit) const {
    std::optional<Error> first;
    for (const Factor& f : factors_) {
      try {
        in_factor(f.number, [&] { visit(f); });
      } catch (const Error& error) {
        if (!first || error.row() < first->row()) first = error;
      }
    }
    if (first) throw Error(*first);
  }

  template <class Make>
  Vector join(Make make) const {
    Vector whole(info_.size);
    for (const Factor& f : factors_) whole.segment(f.offset, f.space.size()) = make(f);
    return whole;
  }

  // Calls the method of each factor on its parts of the arguments.
  template <class Method, class... Arguments>
  Vector each(Method method, const Arguments&... arguments) const {
    return join([&](const Factor& f) { return (f.space.*method)(part(f, arguments)...); });
  }

  std::vector<Factor> factors_;
  ManifoldInfo info_;
};

}  // namespace
}  // namespace product

MF_PLUGIN(mf::manifold_with_generator<product::Product>())
