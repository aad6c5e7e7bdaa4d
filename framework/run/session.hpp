// What the caller provides besides the job.
#pragma once

#include <atomic>
#include <optional>

#include "comm/team.hpp"
#include "plugins/registry.hpp"
#include "support/progress.hpp"

namespace manifork {

struct Session {
  Team& team;
  const Registry& registry;
  std::optional<int> threads = {};    // Default: this rank's share of the cores.
  std::filesystem::path folder = {};  // For the checkpoint and the result; empty for neither.
  bool resume = false;
  Progress progress = {};
  // Once `solving` is set, a signal handler may set `interrupted` to end the run within a round.
  std::atomic<bool> solving = false;
  std::atomic<bool> interrupted = false;

  // Collective even if a count is given, since another rank may have been given none.
  int thread_count() const { return threads.value_or(default_threads(team)); }
};

}  // namespace manifork
