/* A loss: a weighted sum over rows, as a function of a point. */
#pragma once

#include "manifork/abi/manifold.h"

/* The rows of one shard: finite numbers, valid until the shard is released. Any thread. */
typedef struct mf_rows {
  uint32_t struct_size;
  const void* self;
  int64_t shard;
  int64_t shard_count;
  int64_t count; /* At least 1. */
  int64_t width;
  const double* weights; /* One a row, none negative; NULL for ones. */
  double total_weight;   /* Positive. */

  /* Returns the rows [first, first + count) end to end: in place if they are stored so, or else
   * converted into `scratch`, which holds count * width doubles. */
  const double* (*read)(const void* self, int64_t first, int64_t count, double* scratch);

  /* The columns that the manifest declares as labels come as codes, one array of `count` for each,
   * and are not among the `width` numbers. A code means the same in every shard, and runs from 0
   * to below that column's label count. Rows whose first code is c are in shard c % shard_count. A
   * loss with labels has its rows only during `prepare`. */
  int64_t label_columns;
  const int32_t* const* labels;
  const int64_t* label_counts;
} mf_rows;

/* The caller sets the curvatures to NaN, for unknown, and all else to zero. */
typedef struct mf_evaluation {
  double value;
  double mean_curvature;  /* The Hessian's mean eigenvalue, roughly. It scales the first step. */
  double least_curvature; /* At most its least eigenvalue. It bounds the distance left. */
  double* gradient;       /* Riemannian. */

  /* The rest is for a loss that offers MF_COMPLETION. */
  int64_t extra_size; /* The caller's, and 0 if it does not want them. */
  double* extras;
  double value_noise;   /* Its rounding error, where that is more than the value's size suggests. */
  int32_t settled;      /* By the loss's own rule: 1 good enough, -1 not yet, 0 no opinion. */
  int32_t has_shortcut; /* Nonzero if the next array was written. */
  /* A step that may end at the minimum, as onto a kink. Solvers try it. A loss is always given the
   * array; a strategy that does not want it may pass NULL. */
  double* shortcut;
} mf_evaluation;

#define MF_LOSS "loss/1"
typedef struct mf_loss_table {
  uint32_t struct_size;

  /* `row` is the shape of one row of data. The context stays valid until `destroy`. */
  mf_status (*create)(const mf_context* context, const mf_shape* row, void** self, mf_error* error);
  void (*destroy)(void* self);

  /* The manifold to optimise over, from the context's make_manifold. Asked for after set-up. */
  const mf_manifold* (*space)(const void* self);

  /* Checks a shard's rows, and works out once whatever does not depend on the point. `*shard` is
   * what `evaluate` and `release` will be given; it may be `rows` itself. */
  mf_status (*prepare)(const void* self, const mf_rows* rows, void** shard, mf_error* error);
  void (*release)(void* shard);

  /* Weighted sums over the shard's rows, not means: the host divides. May be NULL if the
   * manifest says "gradient": false. */
  mf_status (*evaluate)(const void* self, const void* shard, const double* point,
                        mf_evaluation* sums, mf_error* error);
} mf_loss_table;
