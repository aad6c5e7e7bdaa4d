/* A loss's second-order sums, from which the covariance H^-1 C H^-1 of its minimiser follows. */
#pragma once

#include "manifork/abi/base.h"

/* Coordinates on a tangent space. Each matrix has `dimension` rows of a point's size. */
typedef struct mf_frame {
  const double* point;
  const double* basis; /* Orthonormal in the manifold's metric. */
  const double* dual;  /* A tangent's coordinates are its dot products with these. */
} mf_frame;

/* Over rows with weights w_i and losses l_i. Each matrix is dimension x dimension, in the frame. */
typedef struct mf_sandwich {
  double* hessian;       /* H = sum_i w_i Hess l_i */
  double* outer;         /* C = sum_i w_i^2 grad l_i grad l_i^T */
  double squared_weight; /* sum_i w_i^2 */
} mf_sandwich;

#define MF_SANDWICH "sandwich/1"
typedef struct mf_sandwich_table {
  uint32_t struct_size;

  /* One shard's sums. They will be added up over `all_rows` rows, which tells a loss with a kink
   * how much to smooth its Hessian. Any thread. */
  mf_status (*sums)(const void* self, const void* shard, const mf_frame* frame, int64_t all_rows,
                    mf_sandwich* sums, mf_error* error);

  /* The factor that makes the loss a negative log-likelihood, or 0 if none does. */
  double (*likelihood_scale)(const void* self);
} mf_sandwich_table;
