/* Statuses, errors and shapes, and the rules that hold for every table.
 *
 * - A table begins with struct_size, which whoever fills it sets to its sizeof. It only grows at
 *   its end, and MF_ABI_VERSION rises when one does. A struct without struct_size never changes.
 * - Every function in a table must be there, unless its comment says that it may be NULL.
 * - The caller owns every array, and no callee keeps one past the call unless its comment says so.
 * - Whoever creates an object destroys it.
 * - A function with a `const void* self` may run on many threads at once.
 * - No exception crosses the interface. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MF_ABI_VERSION 1

typedef int32_t mf_status;
enum {
  MF_OK = 0,
  MF_FAILED = 1,
  MF_BAD_INPUT = 2,     /* The user's options or data are wrong. */
  MF_OUT_OF_DOMAIN = 3, /* Undefined at this point; a line search backs off. */
  MF_STOPPED = 4        /* The run's budget is spent or it was interrupted. Pass it on. */
};

/* The caller's buffer, which a callee fills when it returns anything but MF_OK. */
typedef struct mf_error {
  /* The row at fault, counted from the first row passed to the call. The caller sets -1. The
   * host turns it into a file and a line. */
  int64_t row;
  char message[1016]; /* UTF-8, ended by a zero. */
} mf_error;

/* A vector (rank 1, whose second extent is not read) or a row-major matrix (rank 2). */
typedef struct mf_shape {
  int64_t rank;
  int64_t extents[2];
} mf_shape;
