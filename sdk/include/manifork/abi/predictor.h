/* Applies a saved model to new rows. Offered by a loss, and created with that loss's options. */
#pragma once

#include "manifork/abi/loss.h"
#include "manifork/abi/model.h"

/* All of it outlives the predictor. Labels that the model has not seen have codes from the count
 * that it has seen upwards. */
typedef struct mf_request {
  uint32_t struct_size;
  const mf_model* model;
  mf_shape row;         /* Of the rows that the model was fitted to. */
  const mf_rows* rows;  /* To predict, without their targets; NULL if `top` is set. */
  const mf_rows* given; /* Further rows with targets, to take into account; or NULL. */
  int64_t top;          /* How many of the best items to list for each user; or 0. */
} mf_request;

enum {
  MF_NUMBER_COLUMN = -1,
  MF_ROW_COLUMN = -2 /* An index into the request's rows, which the host shows as their id. */
};

typedef struct mf_column {
  const char* name;
  int32_t kind; /* One of the above, or K for codes of label column K. */
} mf_column;

/* Takes rows of output, end to end. */
typedef void (*mf_emit_fn)(void* user, int64_t count, const double* rows);

#define MF_PREDICTOR "predictor/1"
typedef struct mf_predictor_table {
  uint32_t struct_size;
  mf_status (*create)(const mf_context* context, const mf_request* request, void** self,
                      mf_error* error);
  void (*destroy)(void* self);

  /* Valid as long as the predictor. */
  const mf_column* (*columns)(const void* self, int64_t* count);

  /* The output is that of tasks 0, 1, ... in order. The host holds a few tasks' output at a time.
   */
  int64_t (*task_count)(const void* self);
  mf_status (*run)(const void* self, int64_t task, mf_emit_fn emit, void* user, mf_error* error);
} mf_predictor_table;
