/* Sufficient statistics that add up over shards, from which a loss has the pooled answer at once.
 * A loss offers the table and a strategy finds it by name; the host only passes it on. */
#pragma once

#include "manifork/abi/base.h"

#define MF_STATISTICS "statistics/1"
typedef struct mf_statistics_table {
  uint32_t struct_size;

  /* How many numbers a shard sends. The same in every process. */
  int64_t (*size)(const void* self);

  /* Adds a prepared shard's terms to `statistics`. Any thread. */
  mf_status (*add)(const void* self, const void* shard, double* statistics, mf_error* error);

  /* Writes the point that the totals imply. Runs in every process, on the strategy's thread and
   * while no other call is under way, so the loss may keep what it needs for `finish`. */
  mf_status (*conclude)(const void* self, const double* totals, double* point, mf_error* error);
} mf_statistics_table;
