// The host's threads and random numbers.
#pragma once

#include <atomic>
#include <cstdint>

#include "manifork/abi/host.h"
#include "manifork/arrays.hpp"
#include "manifork/error.hpp"

namespace mf {

namespace detail {
// Each library has its own copy, which is set when it is first given a context.
inline std::atomic<const mf_host*> host = nullptr;
}  // namespace detail

// The total of what add(first, last, sums) adds for each range of `grain` items in [0, count).
// It has the same bits for any number of threads.
template <class Add>
Vector parallel_sum(Index count, Index grain, Index size, Add add) {
  struct Work {
    Add* add;
    Index size;
  } work{&add, size};
  const mf_range_fn add_range = [](void* user, int64_t first, int64_t last, double* sums,
                                   mf_error* error) {
    const auto& [function, length] = *static_cast<Work*>(user);
    return guard(error, [&, &f = *function, n = length] { f(first, last, VectorSpan(sums, n)); });
  };
  Vector total(size);
  call(detail::host.load()->parallel_sum, count, grain, size, add_range, &work, total.data());
  return total;
}

// Calls visit(item) for each item in [0, count).
template <class Visit>
void parallel_for(Index count, Visit visit) {
  parallel_sum(count, 1, 0, [&](Index item, Index, const VectorSpan&) { visit(item); });
}

// A hash in which every bit depends on all those of the input: the last step of SplitMix64.
constexpr uint64_t mix(uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

// A reproducible source of draws. Ask for many at a time.
class Random {
 public:
  explicit Random(uint64_t seed) : seed_(seed) {}

  Vector uniform(Index count) {
    Vector draws(count);
    detail::host.load()->random_uniform(seed_, stream_++, count, draws.data());
    return draws;
  }

  Vector normal(Index count) {
    Vector draws(count);
    fill_normal(draws.data(), count);
    return draws;
  }

  void fill_normal(double* draws, Index count) {
    detail::host.load()->random_normal(seed_, stream_++, count, draws);
  }

 private:
  uint64_t seed_;
  uint64_t stream_ = 0;
};

}  // namespace mf
