/* The tables that a manifold may offer. Sizes and threads are as in manifold.h. */
#pragma once

#include "manifork/abi/base.h"

/* What means and medians need. log(x, y) is the shortest tangent v at x with exp(x, v) = y, and the
 * distance is its length. */
#define MF_GEODESIC "geodesic/1"
typedef struct mf_geodesic_table {
  uint32_t struct_size;
  mf_status (*exp)(const void* self, const double* base, const double* tangent, double* point,
                   mf_error* error);
  /* At the cut locus, any one of the shortest geodesics; never zero. */
  mf_status (*log)(const void* self, const double* base, int64_t count, const double* points,
                   double* tangents, mf_error* error);
  mf_status (*distance)(const void* self, const double* base, int64_t count, const double* points,
                        double* distances, mf_error* error);
} mf_geodesic_table;

#define MF_INVERSE_RETRACTION "inverse_retraction/1"
typedef struct mf_inverse_retraction_table {
  uint32_t struct_size;
  /* The tangent that retract takes from `base` to `point`; MF_OUT_OF_DOMAIN if there is none. */
  mf_status (*inverse_retract)(const void* self, const double* base, const double* point,
                               double* tangent, mf_error* error);
} mf_inverse_retraction_table;

/* Fallback: the coordinate axes, projected and made orthonormal. */
#define MF_BASIS "basis/1"
typedef struct mf_basis_table {
  uint32_t struct_size;
  /* Writes `dimension` orthonormal tangent vectors, the same on every call. */
  mf_status (*basis)(const void* self, const double* point, double* tangents, mf_error* error);
} mf_basis_table;

/* A rough centre from one sum over the points, for a start. Fallback: the point nearest to their
 * mean in the embedding, or without one to the mean of their coordinates. */
#define MF_CENTROID "centroid/1"
typedef struct mf_centroid_table {
  uint32_t struct_size;
  int64_t (*size)(const void* self);
  /* Adds each point's weighted term to `sum`. NULL weights are ones. */
  mf_status (*add)(const void* self, int64_t count, const double* points, const double* weights,
                   double* sum, mf_error* error);
  /* `mean` is that sum over the total weight. MF_OUT_OF_DOMAIN if it singles out no point. */
  mf_status (*centre)(const void* self, const double* mean, double* point, mf_error* error);
} mf_centroid_table;

/* Fallback: project_tangent at the new point. */
#define MF_TRANSPORT "transport/1"
typedef struct mf_transport_table {
  uint32_t struct_size;
  /* Moves tangent vectors, in place, along the shortest geodesic between two points. It is linear
   * and keeps inner products, but need not be the parallel transport. */
  mf_status (*transport)(const void* self, const double* from, const double* to, int64_t count,
                         double* tangents, mf_error* error);
} mf_transport_table;

/* How users write points. Fallback: as they are stored, with check and then project. */
#define MF_LAYOUT "layout/1"
typedef struct mf_layout_table {
  uint32_t struct_size;
  /* Returns MF_BAD_INPUT, with the row and the reason, for the first row that is no point. */
  mf_status (*read)(const void* self, int64_t count, const double* rows, double* points,
                    mf_error* error);
  mf_status (*write)(const void* self, const double* point, double* row, mf_error* error);
} mf_layout_table;

/* A map J into Euclidean space that is the same for all representatives of a point. Scale it so
 * that it about keeps lengths, |J(x) - J(y)| ~ d(x, y) for near points: a loss takes its curvature,
 * and so its first step and its test of convergence, from that. */
#define MF_EMBEDDING "embedding/1"
typedef struct mf_embedding_table {
  uint32_t struct_size;
  int64_t (*size)(const void* self);
  mf_status (*embed)(const void* self, int64_t count, const double* points, double* images,
                     mf_error* error);
  /* Adds sum_i w_i J(y_i) to `sum`. NULL weights are ones. */
  mf_status (*add)(const void* self, int64_t count, const double* points, const double* weights,
                   double* sum, mf_error* error);
  /* The point whose image is nearest; MF_OUT_OF_DOMAIN if there is none. */
  mf_status (*nearest)(const void* self, const double* image, double* point, mf_error* error);
  /* The Riemannian gradient of x -> direction . J(x). */
  mf_status (*pull_back)(const void* self, const double* point, const double* direction,
                         double* gradient, mf_error* error);
} mf_embedding_table;

/* Turns the distances of the points [first, first + count) into their coefficients c_i. */
typedef void (*mf_weigh_fn)(void* user, int64_t first, int64_t count, const double* distances,
                            double* coefficients);

/* Eigenvalues of H_i, the Hessian of d(., y_i)^2 / 2 at the base point. NaN where unknown. */
typedef struct mf_curvature {
  double mean;  /* sum_i c_i (the mean eigenvalue of H_i) */
  double least; /* sum_i c_i (the least eigenvalue of H_i) */
} mf_curvature;

/* The pass over the data behind means and medians, fused so that a row is read from memory once.
 * Fallback: distance and log. */
#define MF_LOG_SUM "log_sum/1"
typedef struct mf_log_sum_table {
  uint32_t struct_size;
  /* Adds sum_i c_i log(base, y_i) to `sum`, and adds to `curvature`. Calls `weigh` on runs of
   * points, in order and on the calling thread. */
  mf_status (*add)(const void* self, const double* base, int64_t count, const double* points,
                   mf_weigh_fn weigh, void* user, double* sum, mf_curvature* curvature,
                   mf_error* error);
} mf_log_sum_table;

/* An mf_log_sum_table for the distance in an embedding that is too large to write out. The log of
 * y stands for minus the gradient of |J(.) - J(y)|^2 / 2. */
#define MF_CHORD_SUM "chord_sum/1"

/* For a manifold whose sectional curvature K is the same in every plane. The Hessian of d^2 / 2 is
 * then known: 1 along the geodesic, and t cot t across it, where t = d sqrt K. Without the table a
 * region takes it from differences, at the cost of a pass over the data for each dimension. */
#define MF_SPACE_FORM "space_form/1"
typedef struct mf_space_form_table {
  uint32_t struct_size;
  /* NaN if, with these options and sizes, it is not constant. */
  double (*sectional_curvature)(const void* self);
} mf_space_form_table;
