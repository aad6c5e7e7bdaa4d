// From a job to its result: load the plugins, load the shards, run the strategy.
#pragma once

#include <atomic>
#include <optional>

#include "comm/team.hpp"
#include "job/job.hpp"
#include "run/result.hpp"
#include "support/progress.hpp"

namespace manifork {

// What the caller provides besides the job.
struct Session {
  Team& team;
  const Registry& registry;
  std::optional<int> threads = {};  // Default: this rank's share of the cores.
  Progress progress = {};
  // Once `solving` is set, a signal handler may set `interrupted` to end the run within a round.
  std::atomic<bool> solving = false;
  std::atomic<bool> interrupted = false;
};

// These are collective; call them within Team::together.
Result run(const Job& job, Session& session);

// Checks the plugins, the start and the first rows, and returns the number of rows checked.
Index validate(const Job& job, Session& session);

// Rank 0 writes the generator's rows to a file. Returns their true parameters.
Json generate(const Choice& generator, uint64_t seed, const std::filesystem::path& file,
              Session& session);

}  // namespace manifork
