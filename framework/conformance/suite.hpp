// Which checks apply to a plugin, and running each in a process of its own.
#pragma once

#include "conformance/check.hpp"

namespace manifork::conformance {

struct Trial {
  Check check;
  Case tried;

  // "manifold.metric/layout=latlon"; without the case for a check of the files.
  std::string name() const;
};

std::vector<Trial> trials_of(const Manifest& manifest);

struct Verdict {
  std::string outcome;  // passed, skipped, failed, crashed or timed_out
  std::string message;
  double seconds = 0;

  bool acceptable() const { return outcome == "passed" || outcome == "skipped"; }
};

// Forks, so the caller must have started no threads. It loads none of the plugin's code itself.
Verdict run_trial(const Registry& installed, const Manifest& manifest, const Trial& trial,
                  uint64_t seed, double time_limit);

}  // namespace manifork::conformance
