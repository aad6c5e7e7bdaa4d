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

constexpr mf_transport_table transport_table{sizeof(mf_transport_table), &transport};
constexpr mf_layout_table layout_table{sizeof(mf_layout_table), &read, &write};
constexpr mf_log_sum_table log_sum_table{sizeof(mf_log_sum_table), &add_logs};

}  // namespace

mf_interface ManifoldFallbacks::find(std::string_view table) const {
  if (table == MF_TRANSPORT) return {&transport_table, &own_};
  if (table == MF_LAYOUT) return {&layout_table, &own_};
  if (table == MF_LOG_SUM && own_.offers(MF_GEODESIC)) return {&log_sum_table, &own_};
  return {nullptr, nullptr};
}

}  // namespace manifork
