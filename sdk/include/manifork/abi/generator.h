/* Synthetic data. A plugin of any kind may offer generators, each as MF_GENERATOR ":" its name. */
#pragma once

#include "manifork/abi/context.h"

#define MF_GENERATOR "generator/1"
typedef struct mf_generator_table {
  uint32_t struct_size;

  /* Writes the shape of a row, and reports the true parameters through the context. */
  mf_status (*create)(const mf_context* context, mf_shape* row, void** self, mf_error* error);
  void (*destroy)(void* self);

  /* Writes the rows [first, first + count), drawing from `seed` alone. The host asks for the same
   * blocks with the same seeds however many processes and threads there are. */
  mf_status (*generate)(const void* self, uint64_t seed, int64_t first, int64_t count, double* rows,
                        mf_error* error);
} mf_generator_table;
