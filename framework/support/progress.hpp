// What a run is doing now, for another thread to show.
#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "support/error.hpp"

namespace manifork {

class Progress {
 public:
  // With a total, the text ends with the percentage that advance() has reached.
  void begin(std::string activity, Index total = 0) {
    const std::lock_guard lock(mutex_);
    activity_ = std::move(activity);
    total_ = total;
    done_ = 0;
  }

  void advance(Index amount) { done_ += amount; }

  std::string text() const {
    const std::lock_guard lock(mutex_);
    if (total_ == 0) return activity_;
    return fmt::format("{} {}%", activity_, std::min<Index>(100, 100 * done_ / total_));
  }

 private:
  mutable std::mutex mutex_;
  std::string activity_;
  Index total_ = 0;
  std::atomic<Index> done_ = 0;
};

}  // namespace manifork
