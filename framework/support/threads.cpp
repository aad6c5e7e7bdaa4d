#include "support/threads.hpp"

#include <tbb/global_control.h>
#include <tbb/parallel_invoke.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <boost/random/normal_distribution.hpp>
#include <mutex>

#include "manifork/host.hpp"

namespace manifork {
namespace {

// Steele, Lea and Flood's SplitMix64, which has no cost to seed.
struct SplitMix {
  using result_type = uint64_t;

  static constexpr uint64_t min() { return 0; }
  static constexpr uint64_t max() { return UINT64_MAX; }

  uint64_t operator()() { return mf::mix(state += golden_step); }

  uint64_t state;
};

void random_uniform(uint64_t seed, uint64_t stream, int64_t count, double* draws) {
  SplitMix bits{derive_seed(seed, stream)};
  std::generate_n(draws, count,
                  [&] { return (static_cast<double>(bits() >> 12U) + 0.5) * 0x1p-52; });
}

void random_normal(uint64_t seed, uint64_t stream, int64_t count, double* draws) {
  SplitMix bits{derive_seed(seed, stream)};
  boost::random::normal_distribution<double> normal;
  std::generate_n(draws, count, [&] { return normal(bits); });
}

// Adds ranges up a binary tree whose shape depends on their number alone.
class TreeSum {
 public:
  TreeSum(Index count, Index grain, Index size, mf_range_fn add, void* user, mf_error* error)
      : count_(count), grain_(grain), size_(size), add_(add), user_(user), error_(error) {}

  mf_status run(double* sums) {
    std::fill_n(sums, size_, 0.0);
    if (count_ > 0) add_ranges(0, (count_ + grain_ - 1) / grain_, sums);
    return status_;
  }

 private:
  void add_ranges(Index first, Index last, double* sums) {
    if (first > failed_range_) return;
    if (last - first == 1) return add_range(first, sums);
    const Index middle = first + (last - first) / 2;
    mf::Vector right;
    tbb::parallel_invoke(
        [&] {
          right.setZero(size_);
          add_ranges(middle, last, right.data());
        },
        [&] { add_ranges(first, middle, sums); });
    mf::VectorSpan(sums, size_) += right;
  }

  void add_range(Index range, double* sums) {
    mf_error error;
    error.row = -1;
    error.message[0] = '\0';
    const mf_status status =
        add_(user_, range * grain_, std::min(count_, (range + 1) * grain_), sums, &error);
    if (status == MF_OK) return;
    const std::lock_guard lock(mutex_);
    if (range > failed_range_) return;
    failed_range_ = range;
    status_ = status;
    *error_ = error;
  }

  Index count_;
  Index grain_;
  Index size_;
  mf_range_fn add_;
  void* user_;
  mf_error* error_;
  std::mutex mutex_;
  std::atomic<Index> failed_range_ = std::numeric_limits<Index>::max();
  mf_status status_ = MF_OK;
};

mf_status parallel_sum(int64_t count, int64_t grain, int64_t size, mf_range_fn add, void* user,
                       double* sums, mf_error* error) {
  mf_status status = MF_OK;
  const mf_status own = mf::guard(error, [&] {
    status = TreeSum(count, std::max<int64_t>(grain, 1), size, add, user, error).run(sums);
  });
  return own != MF_OK ? own : status;
}

constexpr mf_host table{sizeof(mf_host), &parallel_sum, &random_uniform, &random_normal};

[[maybe_unused]] const bool installed = (mf::detail::host = &table) != nullptr;

}  // namespace

const mf_host& host_table() { return table; }

void with_threads(int count, const std::function<void()>& work) {
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism,
                                  static_cast<size_t>(count));
  tbb::task_arena(count).execute(work);
}

}  // namespace manifork
