/* A function for the host's solvers to minimise. */
#pragma once

#include "manifork/abi/loss.h"

enum {
  MF_DECLINED = 0,
  MF_PRECONDITIONED = 1, /* Multiplied by an estimate of the inverse Hessian. */
  MF_WHOLE_STEP = 2      /* Replaced by the step to take, whatever past steps suggest. */
};

/* The callbacks run on the thread that called minimise, so they may be collective. */
typedef struct mf_objective {
  uint32_t struct_size;
  void* user;
  const mf_manifold* space;

  mf_status (*evaluate)(void* user, const double* point, mf_evaluation* evaluation,
                        mf_error* error);

  /* May be NULL. L-BFGS calls it once a step, at a point that it has evaluated. It may change
   * `tangent`, and says how in `applied`. */
  mf_status (*precondition)(void* user, const double* point, double* tangent, int32_t* applied,
                            mf_error* error);
} mf_objective;

typedef struct mf_solver_settings {
  uint32_t struct_size;
  const char* solver; /* "lbfgs", "cg", "trust_region" or "descent" */
  double tolerance;   /* On the distance to the minimum. */
  int64_t max_steps;
} mf_solver_settings;

enum {
  MF_STALLED = 0, /* No step helps, yet the tolerance is not met. */
  MF_CONVERGED = 1,
  MF_COMPLETED = 2, /* A one-shot method ran to its end. */
  MF_DIVERGED = 3,
  MF_OUT_OF_STEPS = 4
};

typedef struct mf_outcome {
  int32_t state;
  int32_t flat;      /* Nonzero if the minimum was found not to be isolated. */
  char message[504]; /* Why, for the user. May be left empty. */
} mf_outcome;

/* Moves `point` from the start to the best point found. Any thread. */
typedef mf_status (*mf_minimise_fn)(const mf_objective* objective,
                                    const mf_solver_settings* settings, double* point,
                                    mf_outcome* outcome, mf_error* error);
