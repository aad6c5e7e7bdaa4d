/* Gradient descent on the pooled loss. Every process runs this code, and takes the same steps.
 * manifork/abi/strategy.h says what a strategy may ask of the host. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "manifork/abi.h"

/* One round. */
static mf_status evaluate(const mf_problem* problem, const double* point, double* value,
                          double* gradient, mf_error* error) {
  mf_evaluation pooled = {.mean_curvature = NAN, .least_curvature = NAN, .gradient = gradient};
  const mf_status status = problem->evaluate_pooled(problem->self, point, &pooled, 0, NULL, error);
  *value = pooled.value;
  return status;
}

/* Any status but MF_OK is passed on. With MF_STOPPED, the host keeps the best point so far. */
static mf_status descend(const mf_problem* problem, double rate, double* point, double* scratch,
                         mf_outcome* outcome, mf_error* error) {
  const mf_interface space = problem->space->find(problem->space->self, MF_MANIFOLD);
  const mf_manifold_table* geometry = space.table;
  const int64_t size = problem->space->info->size;
  double* gradient = scratch;
  double* step = scratch + size;
  double* next = scratch + 2 * size;
  double value = 0;
  mf_status status = problem->pooled_start(problem->self, point, error);
  if (status == MF_OK) status = evaluate(problem, point, &value, gradient, error);

  outcome->state = MF_STALLED;
  while (status == MF_OK && isfinite(value) && rate > 1e-20) {
    double squared = 0;
    status = geometry->inner(space.self, point, gradient, gradient, &squared, error);
    if (status != MF_OK || sqrt(squared) <= problem->tolerance) {
      outcome->state = MF_CONVERGED;
      break;
    }
    for (int64_t i = 0; i < size; ++i) step[i] = -rate * gradient[i];
    double next_value = INFINITY;
    double* next_gradient = step; /* The step is spent by the time that this is written. */
    status = geometry->retract(space.self, point, step, next, error);
    if (status == MF_OK) status = evaluate(problem, next, &next_value, next_gradient, error);
    if (status == MF_OUT_OF_DOMAIN) status = MF_OK;
    /* Near the optimum, rounding alone can raise the loss. */
    if (status == MF_OK && next_value <= value + 1e-14 * fabs(value)) {
      memcpy(point, next, (size_t)size * sizeof *point);
      memcpy(gradient, next_gradient, (size_t)size * sizeof *gradient);
      value = next_value;
    } else {
      rate /= 2;
    }
  }
  return status;
}

static mf_status run(const mf_context* context, const mf_problem* problem, double* point,
                     mf_outcome* outcome, mf_error* error) {
  double* scratch = calloc(3 * (size_t)problem->space->info->size, sizeof *scratch);
  if (scratch == NULL) {
    snprintf(error->message, sizeof error->message, "out of memory");
    return MF_FAILED;
  }
  const double rate = context->option(context->self, "/rate").number;
  const mf_status status = descend(problem, rate, point, scratch, outcome, error);
  free(scratch);
  return status;
}

const mf_plugin* mf_plugin_entry(uint32_t host_abi_version) {
  static const mf_strategy_table core = {sizeof core, run};
  static const mf_named_table tables[] = {{MF_STRATEGY, &core}};
  static const mf_plugin plugin = {sizeof plugin,
                                   MF_ABI_VERSION,
                                   MF_PLUGIN_NAME,
                                   MF_PLUGIN_VERSION,
                                   sizeof tables / sizeof *tables,
                                   tables};
  return host_abi_version >= MF_ABI_VERSION ? &plugin : NULL;
}
