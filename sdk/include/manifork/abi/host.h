/* Threads and random numbers. The table is static, and any thread may call it. */
#pragma once

#include "manifork/abi/base.h"

/* Adds the terms of the items [first, last) to `sums`. */
typedef mf_status (*mf_range_fn)(void* user, int64_t first, int64_t last, double* sums,
                                 mf_error* error);

typedef struct mf_host {
  uint32_t struct_size;

  /* Cuts [0, count) into ranges of `grain` items, calls `add` for each on the host's threads, and
   * writes the `size` totals. Terms are added in an order that does not depend on the threads.
   * With a size of 0 it is a parallel loop. Of several failures, the first range's is returned.
   * Calls may nest. */
  mf_status (*parallel_sum)(int64_t count, int64_t grain, int64_t size, mf_range_fn add, void* user,
                            double* sums, mf_error* error);

  /* Writes draws that depend on `seed` and `stream` alone: uniform on (0, 1), standard normal. */
  void (*random_uniform)(uint64_t seed, uint64_t stream, int64_t count, double* draws);
  void (*random_normal)(uint64_t seed, uint64_t stream, int64_t count, double* draws);
} mf_host;
