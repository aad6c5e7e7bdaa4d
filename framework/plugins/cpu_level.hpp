// The instruction sets for which plugins are built.
#pragma once

#include <array>
#include <string_view>

namespace manifork {

// From the least demanding up, named as in manifests.
inline constexpr std::array<std::string_view, 3> cpu_levels{"baseline", "x86-64-v3", "x86-64-v4"};

// The index of the highest level that this processor runs, or of a lower one in MANIFORK_CPU_LEVEL.
int cpu_level();

}  // namespace manifork
