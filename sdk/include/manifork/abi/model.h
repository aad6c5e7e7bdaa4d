/* Named arrays that are saved with a result. Any thread. */
#pragma once

#include "manifork/abi/base.h"

typedef struct mf_model {
  uint32_t struct_size;
  void* self;

  /* Copies an array in. The saved model has those of all processes; of two with one name, the
   * lower rank's. The host adds "point", the solution, with a row for each group. */
  mf_status (*put)(void* self, const char* name, const mf_shape* shape, const double* values,
                   mf_error* error);

  /* The array, valid as long as the model, or NULL. */
  const double* (*get)(const void* self, const char* name, mf_shape* shape);

  /* A table for the user, written as NAME.csv beside the result from rank 0's copy. Unless `label`
   * is negative, row i is about code i of that label column, whose name the host puts first. */
  mf_status (*put_table)(void* self, const char* name, int32_t label, const char* const* columns,
                         const mf_shape* shape, const double* values, mf_error* error);
} mf_model;
