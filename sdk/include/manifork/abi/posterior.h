/* Local Gaussian posteriors, which a loss offers and a strategy combines.
 *
 * A method is a tempering and a combiner. Shard j, with the share w_j of the weight, forms
 * likelihood^a prior^b. The order of calls is: given_tempering, begin, reweigh, prior and local,
 * accept. */
#pragma once

#include "manifork/abi/base.h"

enum {
  MF_ANY_TEMPERING = -1,
  MF_UNTEMPERED = 0,        /* a = b = 1 */
  MF_TEMPER_LIKELIHOOD = 1, /* a = 1 / w_j, b = 1 */
  MF_TEMPER_PRIOR = 2,      /* a = 1, b = w_j */
  MF_UNDERSMOOTH = 3        /* a = b = 1, under a rougher prior that the loss chooses. */
};

/* Combiners. Their formulas are in manifork/combine.hpp. */
enum { MF_AVERAGE, MF_WASSERSTEIN, MF_POE, MF_GPOE, MF_BCM, MF_RBCM, MF_MEDIAN };

typedef struct mf_method {
  int32_t tempering;
  int32_t combiner;
} mf_method;

/* What the posterior is of. The caller sets all to zero. */
typedef struct mf_posterior_form {
  int64_t size;           /* How many unknowns. With 0, nothing is combined and no round is used. */
  int32_t full;           /* Nonzero for matrices of size x size; else only their diagonals. */
  int32_t has_prior;      /* Zero for a flat prior, or one that the loss does not know. */
  int32_t has_regularity; /* Nonzero if the loss can undersmooth. */
  int32_t is_point;       /* Nonzero if the strategy is to report it as the point's uncertainty. */
} mf_posterior_form;

/* The arrays are the caller's, sized by the form. */
typedef struct mf_gaussian {
  double* mean;
  double* matrix;   /* The covariance, or its diagonal, as the form says. */
  int32_t inverted; /* Nonzero if `matrix` is the precision instead. Whoever fills it chooses. */
} mf_gaussian;

#define MF_POSTERIOR "posterior/1"
typedef struct mf_posterior_table {
  uint32_t struct_size;

  /* The tempering that the data came with, as a sampler's draws do; else MF_ANY_TEMPERING. */
  int32_t (*given_tempering)(const void* self);

  /* In every process, on one thread. MF_BAD_INPUT refuses a method that does not suit the loss;
   * a warning goes through the loss's context. */
  mf_status (*begin)(void* self, const mf_method* method, mf_posterior_form* form, mf_error* error);

  /* The prior before any tempering. Called only if the form has one; else it may be NULL. Any
   * thread. */
  mf_status (*prior)(const void* self, mf_gaussian* prior, mf_error* error);

  /* One shard's posterior with those powers. Where the shard is held, on any thread. */
  mf_status (*local)(const void* self, const void* shard, double likelihood_power,
                     double prior_power, mf_gaussian* posterior, mf_error* error);

  /* In every process, on one thread. `combined` holds a covariance, and `weights` one number a
   * shard: its part of the median's mixture, or else its share. Writes the estimate. */
  mf_status (*accept)(void* self, const mf_gaussian* combined, int64_t shards,
                      const double* weights, double* point, mf_error* error);

  /* After begin. May replace the shards' shares, where their rows are not the data themselves. */
  mf_status (*reweigh)(const void* self, int64_t shards, double* shares, mf_error* error);
} mf_posterior_table;
