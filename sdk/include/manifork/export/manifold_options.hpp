// A manifold's optional tables, from the methods that export/manifold.hpp lists.
#pragma once

#include <cmath>

#include "manifork/export/manifold_instance.hpp"

namespace mf::detail {

template <class M>
class OptionalManifoldTables : ManifoldCalls<M> {
  using Instance = ManifoldInstance<M>;
  using ManifoldCalls<M>::with;
  using ManifoldCalls<M>::each;
  using ManifoldCalls<M>::inner_of;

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

  static double sectional_curvature(const void* self) {
    return static_cast<const Instance*>(self)->manifold.sectional_curvature();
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
    if constexpr (requires { &M::embed_all; }) {
      return with(self, error, [&](const M& m, const Instance& the) {
        m.embed_all(BatchView(points, count, the.info.size), BatchSpan(images, count, size));
      });
    } else {
      return each(self, count, error, [&](const M& m, const Instance& the, Index i) {
        Output{images + i * size, size} << m.embed(the.in(points + i * the.info.size));
      });
    }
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

 public:
  static Tables all() {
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
    if constexpr (requires { &M::embedding_size; }) {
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
    if constexpr (requires { &M::sectional_curvature; }) {
      tables.add<mf_space_form_table, &sectional_curvature>(MF_SPACE_FORM);
    }
    return tables;
  }
};

}  // namespace mf::detail
