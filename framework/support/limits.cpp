#include "support/limits.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "support/text.hpp"

namespace manifork {
namespace {

std::atomic<double> chosen_allowance = 0;

// Nothing here changes the environment.
const char* environment(const char* name) { return std::getenv(name); }  // NOLINT(concurrency-*)

double page_bytes() { return static_cast<double>(sysconf(_SC_PAGESIZE)); }

// The tightest limit of this process's control group and those above it, as containers and batch
// systems set them.
double control_group_limit() {
  double least = HUGE_VAL;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    std::filesystem::path folder = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (const auto& part : std::filesystem::path(line.substr(line.find(":/") + 1))) {
      folder /= part.relative_path();
      std::ifstream file(folder / (unified ? "memory.max" : "memory.limit_in_bytes"));
      if (double bytes = 0; file >> bytes) least = std::min(least, bytes);
    }
  }
  return least;
}

double detected_allowance() {
  double bytes =
      std::min(static_cast<double>(sysconf(_SC_PHYS_PAGES)) * page_bytes(), control_group_limit());
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"}) {
    if (const char* ranks = environment(name)) bytes /= std::max(1.0, std::strtod(ranks, nullptr));
  }
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) {
      bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
    }
  }
  return bytes;
}

// Without mapped files, whose pages the system can take back.
double memory_in_use() {
  double mapped = 0;
  double resident = 0;
  double of_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files;
  return (resident - of_files) * page_bytes();
}

std::string describe_size(double bytes) {
  return bytes < 1e9 ? fmt::format("{:.0f} MB", bytes / 1e6)
                     : fmt::format("{:.1f} GB", bytes / 1e9);
}

}  // namespace

double memory_allowance() {
  if (chosen_allowance > 0) return chosen_allowance;
  static const double allowance = [] {
    const char* size = environment("MANIFORK_MEMORY");
    if (size == nullptr || *size == '\0') return detected_allowance();
    return at_place("MANIFORK_MEMORY", [&] { return parse_size(size); });
  }();
  return allowance;
}

void set_memory_allowance(double bytes) { chosen_allowance = bytes; }

double parse_size(std::string_view text) {
  double number = 0;
  std::string_view unit(std::from_chars(text.data(), text.data() + text.size(), number).ptr,
                        text.data() + text.size());
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  if (unit.ends_with('B') || unit.ends_with('b')) unit.remove_suffix(1);
  const size_t prefix = unit.size() == 1 ? std::string_view("kKmMgGtT").find(unit[0]) : 8;
  if (!(number > 0) || (!unit.empty() && prefix >= 8)) {
    throw input_error("expected a size such as 512M or 4G, found {}", in_quotes(text));
  }
  return unit.empty() ? number : number * std::pow(1000, static_cast<int>(prefix / 2) + 1);
}

void require_memory(double bytes, std::string_view use) {
  const double needed = bytes + memory_in_use();
  if (needed <= memory_allowance()) return;
  throw input_error(
      "{} would need {} of memory in this process, beyond the limit of {}; raise it with --memory, "
      "or spread the shards over more machines",
      use, describe_size(needed), describe_size(memory_allowance()));
}

}  // namespace manifork
