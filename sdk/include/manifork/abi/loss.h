/* A loss: a weighted sum over rows, as a function of a point. */
#pragma once

#include "manifork/abi/manifold.h"

/* The rows of one shard: finite numbers, valid until the shard is released. Any thread. */
typedef struct mf_rows {
  uint32_t struct_size;
  const void* self;
  int64_t shard;
  int64_t count; /* At least 1. */
  int64_t width;
  const double* weights; /* One a row, none negative; NULL for ones. */
  double total_weight;   /* Positive. */

  /* Returns the rows [first, first + count) end to end: in place if they are stored so, or else
   * converted into `scratch`, which holds count * width doubles. */
  const double* (*read)(const void* self, int64_t first, int64_t count, double* scratch);
} mf_rows;

/* The caller sets the value and the gradient to zero and the curvatures to NaN, for unknown. */
typedef struct mf_evaluation {
  double value;
  double mean_curvature;  /* The Hessian's mean eigenvalue, roughly. It scales the first step. */
  double least_curvature; /* At most its least eigenvalue. It bounds the distance left. */
  double* gradient;       /* Riemannian. */
} mf_evaluation;

#define MF_LOSS "loss/1"
typedef struct mf_loss_table {
  uint32_t struct_size;
  mf_status (*create)(const mf_context* context, const mf_shape* row, void** self, mf_error* error);
  void (*destroy)(void* self);

  /* The manifold to optimise over, from the context's make_manifold. */
  const mf_manifold* (*space)(const void* self);

  /* Checks a shard's rows, and works out once whatever does not depend on the point. */
  mf_status (*prepare)(const void* self, const mf_rows* rows, void** shard, mf_error* error);
  void (*release)(void* shard);

  /* Weighted sums over the shard's rows, not means: the host divides. */
  mf_status (*evaluate)(const void* self, const void* shard, const double* point,
                        mf_evaluation* sums, mf_error* error);
} mf_loss_table;

/* A first point from summaries that add up over shards. Fallback: a random point. */
#define MF_START "start/1"
typedef struct mf_start_table {
  uint32_t struct_size;
  int64_t (*summary_size)(const void* self);
  mf_status (*summarise)(const void* self, const void* shard, double* summary, mf_error* error);
  /* MF_OUT_OF_DOMAIN if the summary singles out no point. */
  mf_status (*start)(const void* self, const double* summary, double* point, mf_error* error);
} mf_start_table;
