/* What the host gives a plugin instance. All of it outlives the instance. */
#pragma once

#include "manifork/abi/host.h"

struct mf_manifold;

enum { MF_ABSENT = 0, MF_BOOLEAN = 1, MF_NUMBER = 2, MF_TEXT = 3, MF_LIST = 4, MF_OBJECT = 5 };

typedef struct mf_option {
  int32_t type;
  double number;    /* A number, a boolean as 0 or 1, or the length of a list. */
  const char* text; /* The text, or NULL for another type. */
} mf_option;

/* Writes into the result. A key is a JSON pointer from "metrics" ("rmse", "summary/alpha/mean"),
 * or with a leading slash from the top ("/uncertainty/radius"); "/round/NAME" is in the history's
 * record of the latest round. Rank 0's values count; a repeated warning is kept once. Any thread.
 */
typedef struct mf_report {
  uint32_t struct_size;
  void* self;
  void (*number)(void* self, const char* key, double value);
  void (*text)(void* self, const char* key, const char* value);
  void (*array)(void* self, const char* key, const mf_shape* shape, const double* values);
  void (*warn)(void* self, const char* message);
} mf_report;

typedef struct mf_context {
  uint32_t struct_size;
  void* self;
  const mf_host* host;
  const mf_report* report;
  uint64_t seed;

  /* The options as JSON text, checked against the manifest, with defaults filled in. */
  const char* options;

  /* Looks one option up by JSON pointer ("/layout"), for plugins with no parser. Any thread. */
  mf_option (*option)(const void* self, const char* pointer);

  /* The same in the whole job, with its defaults filled in, and besides in "/columns", the names of
   * the data's numeric columns if they have any, and "/truth", what a generator reported. */
  mf_option (*job)(const void* self, const char* pointer);

  /* Makes a manifold for rows of the given shape. `choice` is JSON text as in a job, a name or an
   * object; NULL asks for the job's manifold. The host owns the result. One thread at a time. */
  mf_status (*make_manifold)(void* self, const char* choice, const mf_shape* row,
                             const struct mf_manifold** manifold, mf_error* error);
} mf_context;
