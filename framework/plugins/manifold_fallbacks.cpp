#include "plugins/manifold_fallbacks.hpp"

namespace manifork {
namespace {

using mf::Index;

// Runs work(manifold, size of a point) for a caller across the interface.
template <class Work>
mf_status with(const void* self, mf_error* error, Work work) {
  const auto& space = *static_cast<const mf::Manifold*>(self);
  return mf::guard(error, [&] { work(space, space.size()); });
}

mf_status transport(const void* self, const double* /*from*/, const double* to, int64_t count,
                    double* tangents, mf_error* error) {
  return with(self, error, [&](const mf::Manifold& space, Index size) {
    for (Index i = 0; i < count; ++i) {
      mf::VectorSpan tangent(tangents + i * size, size);
      tangent = space.project_tangent(mf::view(to, size), tangent);
    }
  });
}

mf_status read(const void* self, int64_t count, const double* rows, double* points,
               mf_error* error) {
  return with(self, error, [&](const mf::Manifold& space, Index size) {
    const mf::BatchView batch(rows, count, size);
    space.check(batch);
    for (Index i = 0; i < count; ++i) {
      mf::VectorSpan(points + i * size, size) = space.project(mf::row_of(batch, i));
    }
  });
}

mf_status write(const void* self, const double* point, double* row, mf_error* error) {
  return with(self, error, [&](const mf::Manifold&, Index size) { std::copy_n(point, size, row); });
}

mf_status add_logs(const void* self, const double* base, int64_t count, const double* points,
                   mf_weigh_fn weigh, void* user, double* sum, mf_curvature* curvature,
                   mf_error* error) {
  return with(self, error, [&](const mf::Manifold& space, Index size) {
    const auto x = mf::view(base, size);
    const mf::Batch logs = space.logs(x, mf::BatchView(points, count, size));
    mf::Vector distances(count);
    for (Index i = 0; i < count; ++i)
      distances[i] = space.norm(x, mf::row_of(mf::as_batch(logs), i));
    mf::Vector coefficients(count);
    weigh(user, 0, count, distances.data(), coefficients.data());
    for (Index i = 0; i < count; ++i) {
      mf::VectorSpan(sum, size) += coefficients[i] * mf::row_of(mf::as_batch(logs), i);
    }
    *curvature = {mf::unknown, mf::unknown};
  });
}

// Gram and Schmidt's process, taking the longest remaining projection of an axis at each step.
mf_status basis(const void* self, const double* point, double* tangents, mf_error* error) {
  return with(self, error, [&](const mf::Manifold& space, Index size) {
    const auto x = mf::view(point, size);
    Eigen::MatrixXd axes(size, size);
    for (Index i = 0; i < size; ++i)
      axes.col(i) = space.project_tangent(x, mf::Vector::Unit(size, i));
    for (Index k = 0; k < space.dimension(); ++k) {
      const mf::Vector lengths = axes.colwise().norm();
      // The first that is about the longest, so that rounding does not reorder the basis.
      Index next = 0;
      while (lengths[next] < 0.7 * lengths.maxCoeff()) ++next;
      mf::VectorSpan unit(tangents + k * size, size);
      unit = axes.col(next) / space.norm(x, axes.col(next));
      for (auto axis : axes.colwise()) axis -= space.inner(x, unit, axis) * unit;
    }
  });
}

int64_t centroid_size(const void* self) {
  const auto& space = *static_cast<const mf::Manifold*>(self);
  return space.offers(MF_EMBEDDING) ? space.embedding_size() : space.size();
}

mf_status add_to_centroid(const void* self, int64_t count, const double* points,
                          const double* weights, double* sum, mf_error* error) {
  return with(self, error, [&](const mf::Manifold& space, Index size) {
    const mf::BatchView batch(points, count, size);
    if (space.offers(MF_EMBEDDING)) return space.add_images(batch, weights, sum);
    if (space.rows_are_points()) space.check(batch);
    for (Index i = 0; i < count; ++i) {
      mf::VectorSpan(sum, size) += (weights != nullptr ? weights[i] : 1) * mf::row_of(batch, i);
    }
  });
}

mf_status centroid(const void* self, const double* mean, double* point, mf_error* error) {
  return with(self, error, [&](const mf::Manifold& space, Index size) {
    const auto given = mf::view(mean, centroid_size(self));
    mf::VectorSpan(point, size) =
        space.offers(MF_EMBEDDING) ? space.nearest(given) : space.project(given);
  });
}

constexpr mf_basis_table basis_table{sizeof(mf_basis_table), &basis};
constexpr mf_centroid_table centroid_table{sizeof(mf_centroid_table), &centroid_size,
                                           &add_to_centroid, &centroid};
constexpr mf_transport_table transport_table{sizeof(mf_transport_table), &transport};
constexpr mf_layout_table layout_table{sizeof(mf_layout_table), &read, &write};
constexpr mf_log_sum_table log_sum_table{sizeof(mf_log_sum_table), &add_logs};

}  // namespace

mf_interface ManifoldFallbacks::find(std::string_view table) const {
  if (table == MF_TRANSPORT) return {&transport_table, &own_};
  if (table == MF_BASIS) return {&basis_table, &own_};
  if (table == MF_CENTROID) return {&centroid_table, &own_};
  if (table == MF_LAYOUT) return {&layout_table, &own_};
  if (table == MF_LOG_SUM && own_.offers(MF_GEODESIC)) return {&log_sum_table, &own_};
  return {nullptr, nullptr};
}

}  // namespace manifork
