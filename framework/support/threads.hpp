// The process's threads, and the host table through which plugins reach them.
#pragma once

#include <functional>

#include "manifork/abi/host.h"
#include "support/error.hpp"

namespace manifork {

// The SDK's parallel_sum, parallel_for and Random work in the framework too, through this table.
const mf_host& host_table();

// Runs work on exactly this many threads.
void with_threads(int count, const std::function<void()>& work);

// A seed for one of many independent uses of another.
uint64_t derive_seed(uint64_t seed, uint64_t use);

}  // namespace manifork
