// While solving, the first SIGINT or SIGTERM ends the run with its best point. Before that there is
// nothing to keep, and a later one means now.
#pragma once

#include <atomic>
#include <csignal>
#include <ctime>

#include "run/session.hpp"

namespace manifork {

class GentleSignals {
 public:
  explicit GentleSignals(Session& session) {
    current = &session;
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, &handle);
  }
  GentleSignals(const GentleSignals&) = delete;
  GentleSignals& operator=(const GentleSignals&) = delete;

  ~GentleSignals() {
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
  }

 private:
  static void handle(int signal) {
    timespec clock{};
    clock_gettime(CLOCK_MONOTONIC, &clock);
    const long now = clock.tv_sec * 1000 + clock.tv_nsec / 1'000'000;
    if (current->solving) {
      long first = 0;
      if (first_milliseconds.compare_exchange_strong(first, now)) first = now;
      current->interrupted = true;
      // timeout and batch systems signal both a process and its group, which is one request.
      if (now - first < 1000) return;
    }
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }

  static inline Session* current = nullptr;
  static inline std::atomic<long> first_milliseconds = 0;
};

}  // namespace manifork
