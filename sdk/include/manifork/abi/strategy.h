/* A strategy: how shards cooperate to minimise a loss. */
#pragma once

#include "manifork/abi/shards.h"
#include "manifork/abi/solver.h"

/* Valid during `run`. Values and gradients here are weighted means. Outside the loss's domain the
 * value is infinite and the status MF_OK, so that all processes back off together. */
typedef struct mf_problem {
  uint32_t struct_size;
  void* self;
  const mf_shards* shards;
  const mf_manifold* space;
  double tolerance;

  /* Collective: the job's start, or the loss's, which takes a round. */
  mf_status (*pooled_start)(void* self, double* point, mf_error* error);

  /* Collective, one round. The host records it in the history and remembers the best point, which
   * is the result if the run stops short. Unless `watched` is NULL, it receives the evaluation of
   * `watched_shard` in the process that holds that shard, at no further cost. */
  mf_status (*evaluate_pooled)(void* self, const double* point, mf_evaluation* pooled,
                               int64_t watched_shard, mf_evaluation* watched, mf_error* error);

  /* Local: call these from that shard's mf_message_fn. */
  mf_status (*shard_start)(void* self, int64_t shard, double* point, mf_error* error);
  mf_status (*evaluate_shard)(void* self, int64_t shard, const double* point,
                              mf_evaluation* evaluation, mf_error* error);

  mf_minimise_fn minimise;

  /* One of the loss's tables by name, and a shard as the loss prepared it (NULL unless this process
   * holds it and it has weight). A strategy and a loss may so share a table that the host does not
   * know. Any thread. */
  mf_interface (*find)(void* self, const char* table_name);
  const void* (*shard)(void* self, int64_t shard);
} mf_problem;

#define MF_STRATEGY "strategy/1"
typedef struct mf_strategy_table {
  uint32_t struct_size;
  /* Runs once in every process, and writes the same point and outcome in each. It returns any
   * status but MF_OK that a function of `problem` gives it, with that error. */
  mf_status (*run)(const mf_context* context, const mf_problem* problem, double* point,
                   mf_outcome* outcome, mf_error* error);
} mf_strategy_table;
