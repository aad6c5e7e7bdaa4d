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
//   inverse_retraction/1  Vector inverse_retract(base, point)
// In place of a loop over log, distance or transport, to share work within a batch:
//   void log_all(base, BatchView, BatchSpan);  void distance_all(base, BatchView, VectorSpan)
//   void transport_all(from, to, BatchSpan)
#pragma once

#include <cmath>

#include "manifork/abi/manifold_options.h"
#include "manifork/context.hpp"
#include "manifork/export/plugin.hpp"

namespace mf {

struct ManifoldInfo {
  Index size;
  Index dimension;
  double injectivity_radius = infinity;
  Shape row = {};  // How users write a point, if not as a vector of `size` numbers.
  bool rows_are_points = false;
};

// Asks the caller for the coefficients of the points [first, first + count).
struct Weigh {
  mf_weigh_fn function;
  void* user;

  void operator()(Index first, Index count, const double* distances, double* coefficients) const {
    function(user, first, count, distances, coefficients);
  }
};

// How far from the manifold, relative to its size, rounding in a file may leave a point.
inline constexpr double file_rounding = 0.02;

namespace detail {

template <class M>
struct ManifoldInstance {
  template <class... Arguments>
  explicit ManifoldInstance(const Arguments&... arguments)
      : manifold(arguments...), info(manifold.info()) {
    if (info.row.size() == 0) info.row = Shape(info.size);
  }

  Eigen::Map<const Vector> in(const double* values) const { return view(values, info.size); }
  Output out(double* values) const { return {values, info.size}; }

  M manifold;
  ManifoldInfo info;
};

template <class M>
class ManifoldTables {
  using Instance = ManifoldInstance<M>;

  // Runs work(manifold, instance) for a caller across the interface.
  template <class Work>
  static mf_status with(const void* self, mf_error* error, Work work) {
    const auto& instance = *static_cast<const Instance*>(self);
    return guard(error, [&] { work(instance.manifold, instance); });
  }

  // Runs work(manifold, instance, index) for each row of a batch.
  template <class Work>
  static mf_status each(const void* self, Index count, mf_error* error, Work work) {
    return with(self, error, [&](const M& m, const Instance& the) {
      for (Index i = 0; i < count; ++i) at_row(i, [&] { work(m, the, i); });
    });
  }

  static double inner_of(const M& m, VectorView point, VectorView u, VectorView v) {
    if constexpr (requires { m.inner(point, u, v); }) {
      return m.inner(point, u, v);
    } else {
      return u.dot(v);
    }
  }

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

  static mf_status exp(const void* self, const double* base, const double* tangent, double* point,
                       mf_error* error) {
    return with(self, error, [&](const M& m, const Instance& the) {
      the.out(point) << m.exp(the.in(base), the.in(tangent));
    });
  }

  static mf_status log(const void* self, const double* base, int64_t count, const double* points,
                       double* tangents, mf_error* error) {
    if constexpr (requires { &M::log_all; }) {
      return with(self, error, [&](const M& m, const Instance& the) {
        m.log_all(the.in(base), BatchView(points, count, the.info.size),
                  BatchSpan(tangents, count, the.info.size));
      });
    } else {
      return each(self, count, error, [&](const M& m, const Instance& the, Index i) {
        const Index offset = i * the.info.size;
        the.out(tangents + offset) << m.log(the.in(base), the.in(points + offset));
      });
    }
  }

  static mf_status distance(const void* self, const double* base, int64_t count,
                            const double* points, double* distances, mf_error* error) {
    if constexpr (requires { &M::distance_all; }) {
      return with(self, error, [&](const M& m, const Instance& the) {
        m.distance_all(the.in(base), BatchView(points, count, the.info.size),
                       VectorSpan(distances, count));
      });
    } else {
      return each(self, count, error, [&](const M& m, const Instance& the, Index i) {
        const auto point = the.in(points + i * the.info.size);
        if constexpr (requires { &M::distance; }) {
          distances[i] = m.distance(the.in(base), point);
        } else {
          const Vector tangent = m.log(the.in(base), point);
          distances[i] = std::sqrt(inner_of(m, the.in(base), tangent, tangent));
        }
      });
    }
  }

  static mf_status transport(const void* self, const double* from, const double* to, int64_t count,
                             double* tangents, mf_error* error) {
    if constexpr (requires { &M::transport_all; }) {
      return with(self, error, [&](const M& m, const Instance& the) {
        m.transport_all(the.in(from), the.in(to), BatchSpan(tangents, count, the.info.size));
      });
    } else {
      return each(self, count, error, [&](const M& m, const Instance& the, Index i) {
        double* tangent = tangents + i * the.info.size;
        the.out(tangent) << m.transport(the.in(from), the.in(to), the.in(tangent));
      });
    }
  }

  static mf_status inverse_retract(const void* self, const double* base, const double* point,
                                   double* tangent, mf_error* error) {
    return with(self, error, [&](const M& m, const Instance& the) {
      the.out(tangent) << m.inverse_retract(the.in(base), the.in(point));
    });
  }

  static mf_status basis(const void* self, const double* point, double* tangents, mf_error* error) {
    return with(self, error, [&](const M& m, const Instance& the) {
      const Batch rows = m.basis(the.in(point));
      Output{tangents, the.info.dimension * the.info.size} << view(rows.data(), rows.size());
    });
  }

  static int64_t centroid_size(const void* self) {
    return static_cast<const Instance*>(self)->manifold.centroid_size();
  }

  static mf_status add_to_centroid(const void* self, int64_t count, const double* points,
                                   const double* weights, double* sum, mf_error* error) {
    return with(self, error, [&](const M& m, const Instance& the) {
      m.add_to_centroid(BatchView(points, count, the.info.size), weights,
                        VectorSpan(sum, m.centroid_size()));
    });
  }

  static mf_status centroid(const void* self, const double* mean, double* point, mf_error* error) {
    return with(self, error, [&](const M& m, const Instance& the) {
      the.out(point) << m.centroid(view(mean, m.centroid_size()));
    });
  }

  static mf_status read(const void* self, int64_t count, const double* rows, double* points,
                        mf_error* error) {
    if constexpr (requires { &M::read_all; }) {
      return with(self, error, [&](const M& m, const Instance& the) {
        m.read_all(BatchView(rows, count, the.info.row.size()),
                   BatchSpan(points, count, the.info.size));
      });
    } else {
      return each(self, count, error, [&](const M& m, const Instance& the, Index i) {
        const Index width = the.info.row.size();
        the.out(points + i * the.info.size) << m.read(view(rows + i * width, width));
      });
    }
  }

  static mf_status write(const void* self, const double* point, double* row, mf_error* error) {
    return with(self, error, [&](const M& m, const Instance& the) {
      Output{row, the.info.row.size()} << m.write(the.in(point));
    });
  }

  static int64_t embedding_size(const void* self) {
    return static_cast<const Instance*>(self)->manifold.embedding_size();
  }

  static mf_status embed(const void* self, int64_t count, const double* points, double* images,
                         mf_error* error) {
    const Index size = embedding_size(self);
    return each(self, count, error, [&](const M& m, const Instance& the, Index i) {
      Output{images + i * size, size} << m.embed(the.in(points + i * the.info.size));
    });
  }

  static mf_status add_images(const void* self, int64_t count, const double* points,
                              const double* weights, double* sum, mf_error* error) {
    VectorSpan total(sum, embedding_size(self));
    if constexpr (requires { &M::add_images; }) {
      return with(self, error, [&](const M& m, const Instance& the) {
        m.add_images(BatchView(points, count, the.info.size), weights, total);
      });
    } else {
      return each(self, count, error, [&](const M& m, const Instance& the, Index i) {
        const double weight = weights != nullptr ? weights[i] : 1;
        total += weight * m.embed(the.in(points + i * the.info.size));
      });
    }
  }

  static mf_status nearest(const void* self, const double* image, double* point, mf_error* error) {
    return with(self, error, [&](const M& m, const Instance& the) {
      the.out(point) << m.nearest(view(image, m.embedding_size()));
    });
  }

  static mf_status pull_back(const void* self, const double* point, const double* direction,
                             double* gradient, mf_error* error) {
    return with(self, error, [&](const M& m, const Instance& the) {
      the.out(gradient) << m.pull_back(the.in(point), view(direction, m.embedding_size()));
    });
  }

  template <Distance kind>
  static mf_status add_logs(const void* self, const double* base, int64_t count,
                            const double* points, mf_weigh_fn weigh, void* user, double* sum,
                            mf_curvature* curvature, mf_error* error) {
    return with(self, error, [&](const M& m, const Instance& the) {
      const BatchView batch(points, count, the.info.size);
      const VectorSpan total(sum, the.info.size);
      mf_curvature added{};
      if constexpr (kind == Distance::geodesic) {
        added = m.add_logs(the.in(base), batch, Weigh{weigh, user}, total);
      } else {
        added = m.add_chords(the.in(base), batch, Weigh{weigh, user}, total);
      }
      curvature->mean += added.mean;
      curvature->least += added.least;
    });
  }

  static Tables optional() {
    Tables tables;
    if constexpr (
        requires { &M::log; } || requires { &M::log_all; }) {
      tables.add<mf_geodesic_table, &exp, &log, &distance>(MF_GEODESIC);
    }
    if constexpr (
        requires { &M::transport; } || requires { &M::transport_all; }) {
      tables.add<mf_transport_table, &transport>(MF_TRANSPORT);
    }
    if constexpr (requires { &M::inverse_retract; }) {
      tables.add<mf_inverse_retraction_table, &inverse_retract>(MF_INVERSE_RETRACTION);
    }
    if constexpr (requires { &M::basis; }) tables.add<mf_basis_table, &basis>(MF_BASIS);
    if constexpr (requires { &M::write; }) tables.add<mf_layout_table, &read, &write>(MF_LAYOUT);
    if constexpr (requires { &M::embed; }) {
      tables.add<mf_embedding_table, &embedding_size, &embed, &add_images, &nearest, &pull_back>(
          MF_EMBEDDING);
    }
    if constexpr (requires { &M::centroid; }) {
      tables.add<mf_centroid_table, &centroid_size, &add_to_centroid, &centroid>(MF_CENTROID);
    }
    if constexpr (requires { &M::add_logs; }) {
      tables.add<mf_log_sum_table, &add_logs<Distance::geodesic>>(MF_LOG_SUM);
    }
    if constexpr (requires { &M::add_chords; }) {
      tables.add<mf_log_sum_table, &add_logs<Distance::chordal>>(MF_CHORD_SUM);
    }
    return tables;
  }

 public:
  static Tables all() {
    Tables tables = optional();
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
