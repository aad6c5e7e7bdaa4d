// While solving, the first SIGINT or SIGTERM ends the run with its best point. Before that there is
// nothing to keep, and a second one means now.
#pragma once

#include <csignal>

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
    if (current->solving && !current->interrupted.exchange(true)) return;
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }

  static inline Session* current = nullptr;
};

}  // namespace manifork
