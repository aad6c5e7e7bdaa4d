/* The tables that a loss may offer. */
#pragma once

#include "manifork/abi/loss.h"
#include "manifork/abi/model.h"
#include "manifork/abi/shards.h"
#include "manifork/abi/solver.h"

/* A first point from summaries that add up over shards. Fallback: a random point. */
#define MF_START "start/1"
typedef struct mf_start_table {
  uint32_t struct_size;
  int64_t (*summary_size)(const void* self); /* If 0, the start takes no round. */
  /* Writes into a zeroed summary. May be NULL if the size is 0. */
  mf_status (*summarise)(const void* self, const void* shard, double* summary, mf_error* error);
  /* MF_OUT_OF_DOMAIN if the summary singles out no point. */
  mf_status (*start)(const void* self, const double* summary, double* point, mf_error* error);
} mf_start_table;

/* For a loss whose evaluation is not a plain sum. `evaluate` writes further sums as `extras`. Once
 * the host has added them over shards and divided by the weight, `complete` may change any field.
 */
#define MF_COMPLETION "completion/1"
typedef struct mf_completion_table {
  uint32_t struct_size;
  int64_t (*extra_size)(const void* self);
  mf_status (*complete)(const void* self, const double* point, int32_t pooled, mf_evaluation* means,
                        mf_error* error);
} mf_completion_table;

/* The loss's own curvature, for a strategy to use in place of a shard's Hessian. One thread. */
#define MF_GUIDE "guide/1"
typedef struct mf_guide_table {
  uint32_t struct_size;
  /* Sees each finite pooled evaluation, with its extras, in every process. */
  mf_status (*observe)(void* self, const double* point, const mf_evaluation* pooled,
                       mf_error* error);
  /* As `precondition` of mf_objective, in the process that holds the shard. */
  mf_status (*precondition)(void* self, const void* shard, const double* point, double* tangent,
                            int32_t* applied, mf_error* error);
} mf_guide_table;

/* What a loss has in its collective phases. */
typedef struct mf_workshop {
  uint32_t struct_size;
  void* self;
  const mf_shards* shards;
  const int64_t* label_counts; /* As in mf_rows. */
  const mf_rows* test;         /* All of the held-out rows, in every process; or NULL. */

  /* The model of the result that the job starts from, or NULL. Its array "labels/K" has, for each
   * code of label column K, the code that it had then, or -1. */
  const mf_model* earlier;

  /* Where `finish` puts what a predictor needs. NULL if the result is not saved. */
  const mf_model* model;

  /* A prepared shard; NULL unless this process holds it and it has weight. */
  void* (*shard)(void* self, int64_t shard);

  /* In `tune`: runs the job's strategy from the loss's start, and writes where it ended and the
   * pooled evaluation there, with its extras. */
  mf_status (*solve)(void* self, double* point, mf_evaluation* pooled, mf_error* error);

  /* In `finish`: the estimate to report, in place of the point in the manifold's layout. */
  void (*set_estimate)(void* self, const mf_shape* shape, const double* values);

  mf_minimise_fn minimise;
} mf_workshop;

/* Collective steps, under the rules of shards.h, in which a loss may change itself and its shards.
 * Any may be NULL. The order is: prepare, set_up, space, tune, the strategy, finish. */
#define MF_PHASES "phases/1"
typedef struct mf_phases_table {
  uint32_t struct_size;
  mf_status (*set_up)(void* self, const mf_workshop* workshop, mf_error* error);
  mf_status (*tune)(void* self, const mf_workshop* workshop, mf_error* error);
  /* Also runs when the strategy stopped short. `pooled` is NULL for a loss with no gradient. */
  mf_status (*finish)(void* self, const mf_workshop* workshop, const double* point,
                      const mf_evaluation* pooled, mf_error* error);
} mf_phases_table;
