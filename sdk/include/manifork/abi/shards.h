/* Communication among shards. The host counts rounds and bytes here.
 *
 * The same code runs in every process, and each must make the same collective calls in the same
 * order, from the thread that the host called it on. If one process fails, the collective returns
 * its error in all of them. A round beyond the budget returns MF_STOPPED to a strategy, and
 * to the `tune` of a loss with no gradient, which may keep its best settings and return MF_OK. */
#pragma once

#include "manifork/abi/base.h"

/* Writes one shard's message into a zeroed buffer. Runs where the shard is held, on any thread,
 * and never for a shard of no weight. */
typedef mf_status (*mf_message_fn)(void* user, int64_t shard, double* message, mf_error* error);

typedef struct mf_shards {
  uint32_t struct_size;
  void* self;
  int64_t count;
  const int64_t* rows;  /* Of each shard. */
  const double* shares; /* Of the total weight; they add up to 1, and some may be 0. */
  double total_weight;

  /* One round. Every process receives the total of the messages, of `size` doubles. */
  mf_status (*sum)(void* self, int64_t size, mf_message_fn write, void* user, double* total,
                   mf_error* error);

  /* One round. Every process receives all the messages, in shard order. */
  mf_status (*gather)(void* self, int64_t size, mf_message_fn write, void* user, double* messages,
                      mf_error* error);

  /* Every process receives one shard's message. The first broadcast after a sum or a gather is
   * part of that round; any other is a round of its own. */
  mf_status (*broadcast)(void* self, int64_t shard, int64_t size, mf_message_fn write, void* user,
                         double* message, mf_error* error);

  /* A sum whose messages change nothing, and follow from `inputs` and the earlier rounds. A resumed
   * run takes its total from the checkpoint, and does not call `write`. Not every host has it:
   * compare struct_size first. */
  mf_status (*pure_sum)(void* self, int64_t input_count, const double* inputs, int64_t size,
                        mf_message_fn write, void* user, double* total, mf_error* error);
} mf_shards;
