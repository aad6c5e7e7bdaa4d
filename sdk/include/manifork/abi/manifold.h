/* The table that every manifold has.
 *
 * Points and tangent vectors are arrays of `size` doubles. A batch is `count` of them, end to end.
 * An output never overlaps an input. */
#pragma once

#include "manifork/abi/context.h"

#define MF_MANIFOLD "manifold/1"

typedef struct mf_manifold_info {
  uint32_t struct_size;
  /* Nonzero if every batch function accepts the user's rows as they stand, and refuses a bad one
   * as `read` of the layout would. The data are then never copied. */
  int32_t rows_are_points;
  int64_t size;              /* Doubles in a point, and in a tangent vector. */
  int64_t dimension;         /* Of a tangent space. */
  double injectivity_radius; /* A lower bound will do. Left at 0, it is taken as infinite. */
  mf_shape row;              /* A point as the user writes it. Left at 0, a vector of `size`. */
} mf_manifold_info;

typedef struct mf_manifold_table {
  uint32_t struct_size;

  /* Sizes come from `row`, the shape of one row of data; a matrix of 0 columns leaves their number
   * to the options. The host has zeroed `info`. */
  mf_status (*create)(const mf_context* context, const mf_shape* row, mf_manifold_info* info,
                      void** self, mf_error* error);
  void (*destroy)(void* self);

  /* Returns MF_BAD_INPUT, with the row and the reason, for the first array that is further from
   * the manifold than rounding in a file explains. */
  mf_status (*check)(const void* self, int64_t count, const double* points, mf_error* error);

  /* The point nearest to an array; MF_OUT_OF_DOMAIN if there is none. */
  mf_status (*project)(const void* self, const double* ambient, double* point, mf_error* error);

  /* A linear map onto the tangent space that leaves tangent vectors as they are. */
  mf_status (*project_tangent)(const void* self, const double* point, const double* ambient,
                               double* tangent, mf_error* error);

  /* The metric, on two tangent vectors at the point. */
  mf_status (*inner)(const void* self, const double* point, const double* u, const double* v,
                     double* product, mf_error* error);

  /* The tangent g with inner(g, v) = euclidean . v for every tangent v. */
  mf_status (*riemannian_gradient)(const void* self, const double* point, const double* euclidean,
                                   double* gradient, mf_error* error);

  /* retract(x, v) = x + v + O(|v|^2), on the manifold. MF_OUT_OF_DOMAIN if the step is too long. */
  mf_status (*retract)(const void* self, const double* point, const double* tangent, double* moved,
                       mf_error* error);

  /* Depends on the seed alone. Any distribution with no favoured point will do. */
  mf_status (*random_point)(const void* self, uint64_t seed, double* point, mf_error* error);
} mf_manifold_table;

/* A table together with the `self` that its functions take. */
typedef struct mf_interface {
  const void* table; /* NULL if there is none. */
  const void* self;
} mf_interface;

/* A manifold as the host hands it to other plugins, with the host's fallbacks filled in. */
typedef struct mf_manifold {
  uint32_t struct_size;
  const void* self;
  const char* name;
  const mf_manifold_info* info;
  /* A table by name, the core one too. Valid as long as the manifold. */
  mf_interface (*find)(const void* self, const char* table_name);
} mf_manifold;
