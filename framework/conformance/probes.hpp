// A manifold and a loss with known answers, as partners for the plugin under test.
#pragma once

#include "plugins/registry.hpp"

namespace manifork::conformance {

// The unit sphere.
inline constexpr const char* probe_manifold = "probe.manifold";

// sum_i w_i |x - y_i|^2 / 2 on that sphere, whose minimiser is the direction of sum_i w_i y_i. With
// the option "failing_shard", the first use of that shard fails with `probe_failure`.
inline constexpr const char* probe_loss = "probe.loss";
inline constexpr const char* probe_failure = "the probe's shard was told to fail";

void add_probes(Registry& registry);

}  // namespace manifork::conformance
