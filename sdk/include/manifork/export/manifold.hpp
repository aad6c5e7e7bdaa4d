// Turns a C++ class into a manifold's tables. Each table is built if the class has its methods.
//
// Required:
//   M(const Context&, const Shape& row)
//   ManifoldInfo info() const
//   Vector project(VectorView ambient) const
//   Vector project_tangent(VectorView point, VectorView ambient) const
//   Vector exp(point, tangent), or retract(point, tangent), or both
// With a default, for a manifold that takes its metric from the space of its coordinates:
//   double inner(point, u, v);  Vector riemannian_gradient(point, euclidean)
//   void check(point);  Vector random_point(Random&)
// Optional:
//   geodesic/1   Vector exp(base, tangent);  Vector log(base, point);  [double distance(x, y)]
//   transport/1  Vector transport(from, to, tangent)
//   layout/1     Vector read(row), or void read_all(BatchView, BatchSpan);  Vector write(point)
//   embedding/1  Index embedding_size();  Vector embed(point);  Vector nearest(image);
//                Vector pull_back(point, direction);  [void add_images(points, weights, sum)]
//   log_sum/1    mf_curvature add_logs(base, BatchView points, const Weigh&, VectorSpan sum)
//   chord_sum/1  mf_curvature add_chords(base, BatchView points, const Weigh&, VectorSpan sum)
//   centroid/1   Index centroid_size();  void add_to_centroid(points, weights, sum);
//                Vector centroid(mean)
//   basis/1      Batch basis(point)
//   space_form/1 double sectional_curvature()
//   inverse_retraction/1  Vector inverse_retract(base, point)
// In place of a loop over log, distance, transport or embed, to share work within a batch:
//   void log_all(base, BatchView, BatchSpan);  void distance_all(base, BatchView, VectorSpan)
//   void transport_all(from, to, BatchSpan);  void embed_all(BatchView, BatchSpan)
#pragma once

#include "manifork/export/manifold_options.hpp"

namespace mf {
namespace detail {

template <class M>
class ManifoldTables : ManifoldCalls<M> {
  using Instance = ManifoldInstance<M>;
  using ManifoldCalls<M>::with;
  using ManifoldCalls<M>::each;
  using ManifoldCalls<M>::inner_of;

  static void check_one(const M& m, VectorView point) {
    if constexpr (requires { m.check(point); }) {
      m.check(point);
    } else {
      Vector nearest;
      if (!within_domain([&] { nearest = m.project(point); })) {
        throw bad_input("expected a point of the manifold, found numbers with no nearest point");
      }
      if (const double gap = (nearest - point).norm(); !(gap <= file_rounding * nearest.norm())) {
        throw bad_input("expected a point of the manifold, found one ", gap, " away from it");
      }
    }
  }

  static mf_status create(const mf_context* context, const mf_shape* row, mf_manifold_info* info,
                          void** self, mf_error* error) {
    return guard(error, [&] {
      auto* instance = new Instance(Context(context), Shape(*row));
      const ManifoldInfo& given = instance->info;
      *info = {sizeof(mf_manifold_info), given.rows_are_points ? 1 : 0, given.size,
               given.dimension,          given.injectivity_radius,      given.row};
      *self = instance;
    });
  }

  static mf_status check(const void* self, int64_t count, const double* points, mf_error* error) {
    return each(self, count, error, [&](const M& m, const Instance& the, Index i) {
      check_one(m, the.in(points + i * the.info.size));
    });
  }

  static mf_status project(const void* self, const double* ambient, double* point,
                           mf_error* error) {
    return with(self, error, [&](const M& m, const Instance& the) {
      the.out(point) << m.project(the.in(ambient));
    });
  }

  static mf_status project_tangent(const void* self, const double* point, const double* ambient,
                                   double* tangent, mf_error* error) {
    return with(self, error, [&](const M& m, const Instance& the) {
      the.out(tangent) << m.project_tangent(the.in(point), the.in(ambient));
    });
  }

  static mf_status inner(const void* self, const double* point, const double* u, const double* v,
                         double* product, mf_error* error) {
    return with(self, error, [&](const M& m, const Instance& the) {
      *product = inner_of(m, the.in(point), the.in(u), the.in(v));
    });
  }

  static mf_status riemannian_gradient(const void* self, const double* point,
                                       const double* euclidean, double* gradient, mf_error* error) {
    return with(self, error, [&](const M& m, const Instance& the) {
      if constexpr (requires { &M::riemannian_gradient; }) {
        the.out(gradient) << m.riemannian_gradient(the.in(point), the.in(euclidean));
      } else {
        static_assert(
            !requires { &M::inner; }, "a metric needs its own riemannian_gradient");
        the.out(gradient) << m.project_tangent(the.in(point), the.in(euclidean));
      }
    });
  }

  static mf_status retract(const void* self, const double* point, const double* tangent,
                           double* moved, mf_error* error) {
    return with(self, error, [&](const M& m, const Instance& the) {
      if constexpr (requires { &M::retract; }) {
        the.out(moved) << m.retract(the.in(point), the.in(tangent));
      } else {
        the.out(moved) << m.exp(the.in(point), the.in(tangent));
      }
    });
  }

  static mf_status random_point(const void* self, uint64_t seed, double* point, mf_error* error) {
    return with(self, error, [&](const M& m, const Instance& the) {
      Random random(seed);
      if constexpr (requires { &M::random_point; }) {
        the.out(point) << m.random_point(random);
      } else {
        the.out(point) << m.project(random.normal(the.info.size));
      }
    });
  }

 public:
  static Tables all() {
    Tables tables = OptionalManifoldTables<M>::all();
    tables.add<mf_manifold_table, &create, &destroy<Instance>, &check, &project, &project_tangent,
               &inner, &riemannian_gradient, &retract, &random_point>(MF_MANIFOLD);
    return tables;
  }
};

}  // namespace detail

template <class M>
Tables manifold() {
  return detail::ManifoldTables<M>::all();
}

}  // namespace mf
