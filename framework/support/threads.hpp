// The process's threads, and the host table through which plugins reach them.
#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "manifork/host.hpp"
#include "support/error.hpp"

namespace manifork {

// The SDK's parallel_sum, parallel_for and Random work in the framework too, through this table.
const mf_host& host_table();

// Runs work on exactly this many threads.
void with_threads(int count, const std::function<void()>& work);

// Calls use(make(i)) for each i in [0, count), in order, while the next one is being made.
template <class Make, class Use>
void make_and_use(Index count, Make make, Use use) {
  std::optional<decltype(make(0))> made;
  for (Index i = 0; i <= count; ++i) {
    const auto ready = std::exchange(made, std::nullopt);
    mf::parallel_for(2, [&](Index task) {
      if (task == 0 && ready) use(*ready);
      if (task == 1 && i < count) made.emplace(make(i));
    });
  }
}

// What SplitMix64 adds to its state for each draw.
inline constexpr uint64_t golden_step = 0x9e3779b97f4a7c15U;

// A seed for one of many independent uses of another.
constexpr uint64_t derive_seed(uint64_t seed, uint64_t use) {
  return mf::mix((mf::mix(seed + golden_step) ^ use) + golden_step);
}

}  // namespace manifork
