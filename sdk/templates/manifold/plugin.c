/* Vectors of positive numbers, with the metric <u, v>_x = sum_i u_i v_i / x_i^2.
 * manifork/abi/manifold.h and manifold_options.h say what each function must do. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "manifork/abi.h"

/* NOLINTBEGIN(misc-unused-parameters): the tables fix the parameters. */

typedef struct {
  const mf_host* host;
  int64_t size;
} Positive;

static int64_t size_of(const void* self) { return ((const Positive*)self)->size; }

static mf_status create(const mf_context* context, const mf_shape* row, mf_manifold_info* info,
                        void** self, mf_error* error) {
  Positive* space = malloc(sizeof *space);
  if (space == NULL) {
    snprintf(error->message, sizeof error->message, "out of memory");
    return MF_FAILED;
  }
  *space = (Positive){context->host, row->extents[0] * (row->rank == 2 ? row->extents[1] : 1)};
  info->size = info->dimension = space->size;
  *self = space;
  return MF_OK;
}

static mf_status check(const void* self, int64_t count, const double* points, mf_error* error) {
  for (int64_t i = 0; i < count * size_of(self); ++i) {
    if (points[i] > 0 && isfinite(points[i])) continue;
    error->row = i / size_of(self);
    snprintf(error->message, sizeof error->message, "expected positive numbers, found %g",
             points[i]);
    return MF_BAD_INPUT;
  }
  return MF_OK;
}

static mf_status project(const void* self, const double* ambient, double* x, mf_error* error) {
  for (int64_t i = 0; i < size_of(self); ++i) x[i] = ambient[i];
  return check(self, 1, x, error) == MF_OK ? MF_OK : MF_OUT_OF_DOMAIN;
}

static mf_status project_tangent(const void* self, const double* x, const double* ambient,
                                 double* v, mf_error* error) {
  for (int64_t i = 0; i < size_of(self); ++i) v[i] = ambient[i];
  return MF_OK;
}

static mf_status inner(const void* self, const double* x, const double* u, const double* v,
                       double* product, mf_error* error) {
  *product = 0;
  for (int64_t i = 0; i < size_of(self); ++i) *product += (u[i] / x[i]) * (v[i] / x[i]);
  return MF_OK;
}

static mf_status riemannian_gradient(const void* self, const double* x, const double* euclidean,
                                     double* gradient, mf_error* error) {
  for (int64_t i = 0; i < size_of(self); ++i) gradient[i] = x[i] * x[i] * euclidean[i];
  return MF_OK;
}

static mf_status exponential(const void* self, const double* x, const double* v, double* y,
                             mf_error* error) {
  for (int64_t i = 0; i < size_of(self); ++i) y[i] = x[i] * exp(v[i] / x[i]);
  return check(self, 1, y, error) == MF_OK ? MF_OK : MF_OUT_OF_DOMAIN;
}

static mf_status random_point(const void* self, uint64_t seed, double* x, mf_error* error) {
  const Positive* space = self;
  space->host->random_normal(seed, 0, space->size, x);
  for (int64_t i = 0; i < space->size; ++i) x[i] = exp(x[i]);
  return MF_OK;
}

static mf_status logarithm(const void* self, const double* x, int64_t count, const double* y,
                           double* v, mf_error* error) {
  for (int64_t row = 0; row < count; ++row, y += size_of(self), v += size_of(self)) {
    for (int64_t i = 0; i < size_of(self); ++i) v[i] = x[i] * log(y[i] / x[i]);
  }
  return MF_OK;
}

static mf_status distance(const void* self, const double* x, int64_t count, const double* y,
                          double* distances, mf_error* error) {
  for (int64_t row = 0; row < count; ++row, y += size_of(self)) {
    distances[row] = 0;
    for (int64_t i = 0; i < size_of(self); ++i) {
      distances[row] = hypot(distances[row], log(y[i] / x[i]));
    }
  }
  return MF_OK;
}

const mf_plugin* mf_plugin_entry(uint32_t host_abi_version) {
  static const mf_manifold_table core = {.struct_size = sizeof core,
                                         .create = create,
                                         .destroy = free,
                                         .check = check,
                                         .project = project,
                                         .project_tangent = project_tangent,
                                         .inner = inner,
                                         .riemannian_gradient = riemannian_gradient,
                                         .retract = exponential,
                                         .random_point = random_point};
  static const mf_geodesic_table geodesic = {sizeof geodesic, exponential, logarithm, distance};
  static const mf_named_table tables[] = {{MF_MANIFOLD, &core}, {MF_GEODESIC, &geodesic}};
  static const mf_plugin plugin = {sizeof plugin,
                                   MF_ABI_VERSION,
                                   MF_PLUGIN_NAME,
                                   MF_PLUGIN_VERSION,
                                   sizeof tables / sizeof *tables,
                                   tables};
  return host_abi_version >= MF_ABI_VERSION ? &plugin : NULL;
}

/* NOLINTEND(misc-unused-parameters) */
