#include "plugins/cpu_level.hpp"

#include <algorithm>
#include <cstdlib>

#include "support/error.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

int supported_level() {
#if defined(__x86_64__)
  // Single features, since clang 14 does not know the levels by name.
  const bool v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                  __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool v4 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl");
  if (v3) return v4 ? 2 : 1;
#endif
  return 0;
}

}  // namespace

int cpu_level() {
  const char* wanted = std::getenv("MANIFORK_CPU_LEVEL");  // NOLINT(concurrency-mt-unsafe)
  if (wanted == nullptr || *wanted == '\0') return supported_level();
  const auto* const found = std::ranges::find(cpu_levels, wanted);
  if (found == cpu_levels.end()) {
    throw input_error("MANIFORK_CPU_LEVEL: unknown level {}{}", in_quotes(wanted),
                      suggest(wanted, {cpu_levels.begin(), cpu_levels.end()}));
  }
  return std::min(supported_level(), static_cast<int>(found - cpu_levels.begin()));
}

}  // namespace manifork
