/* sum_i w_i s^2 (sqrt(1 + |x - y_i|^2 / s^2) - 1): quadratic near a row, and linear far from it.
 * manifork/abi/loss.h and loss_options.h say what each function must do. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "manifork/abi.h"

/* NOLINTBEGIN(misc-unused-parameters): the tables fix the parameters. */

typedef struct {
  const mf_manifold* space;
  double scale;
} PseudoHuber;

static mf_status out_of_memory(mf_error* error) {
  snprintf(error->message, sizeof error->message, "out of memory");
  return MF_FAILED;
}

static mf_status create(const mf_context* context, const mf_shape* row, void** self,
                        mf_error* error) {
  const mf_manifold* manifold = NULL;
  const mf_status status = context->make_manifold(context->self, NULL, row, &manifold, error);
  if (status != MF_OK) return status;
  PseudoHuber* loss = malloc(sizeof *loss);
  if (loss == NULL) return out_of_memory(error);
  *loss = (PseudoHuber){manifold, context->option(context->self, "/scale").number};
  *self = loss;
  return MF_OK;
}

static const mf_manifold* space(const void* self) { return ((const PseudoHuber*)self)->space; }

/* Whatever does not depend on the point belongs here, since it runs once for each shard. */
static mf_status prepare(const void* self, const mf_rows* rows, void** shard, mf_error* error) {
  *shard = (void*)rows;
  return MF_OK;
}

static void release(void* shard) {}

/* Weighted sums over the shard, not means. In flat space the gradient is Riemannian as it is. */
static mf_status evaluate(const void* self, const void* shard, const double* x, mf_evaluation* sums,
                          mf_error* error) {
  enum { block_rows = 256 };
  const PseudoHuber* loss = self;
  const mf_rows* rows = shard;
  double* scratch = malloc(block_rows * (size_t)rows->width * sizeof *scratch);
  if (scratch == NULL) return out_of_memory(error);
  for (int64_t first = 0; first < rows->count; first += block_rows) {
    const int64_t count = rows->count - first < block_rows ? rows->count - first : block_rows;
    const double* y = rows->read(rows->self, first, count, scratch);
    for (int64_t i = first; i < first + count; ++i, y += rows->width) {
      const double weight = rows->weights != NULL ? rows->weights[i] : 1;
      double squared = 0;
      for (int64_t j = 0; j < rows->width; ++j) squared += (x[j] - y[j]) * (x[j] - y[j]);
      const double root = hypot(1, sqrt(squared) / loss->scale);
      sums->value += weight * squared / (1 + root); /* This form cancels no digits. */
      for (int64_t j = 0; j < rows->width; ++j) sums->gradient[j] += weight / root * (x[j] - y[j]);
    }
  }
  free(scratch);
  return MF_OK;
}

const mf_plugin* mf_plugin_entry(uint32_t host_abi_version) {
  static const mf_loss_table core = {sizeof core, create, free, space, prepare, release, evaluate};
  static const mf_named_table tables[] = {{MF_LOSS, &core}};
  static const mf_plugin plugin = {sizeof plugin,
                                   MF_ABI_VERSION,
                                   MF_PLUGIN_NAME,
                                   MF_PLUGIN_VERSION,
                                   sizeof tables / sizeof *tables,
                                   tables};
  return host_abi_version >= MF_ABI_VERSION ? &plugin : NULL;
}

/* NOLINTEND(misc-unused-parameters) */
