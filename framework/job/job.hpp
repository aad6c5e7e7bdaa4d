// A job, checked against the plugins' manifests and with its defaults filled in.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/request.hpp"
#include "plugins/registry.hpp"

namespace manifork {

struct Stop {
  double tolerance = 0;
  Index max_rounds = 0;
  double max_seconds = 0;
};

struct Job {
  // Paths in the document are relative to `folder`. The registry must outlive the job.
  Job(const Json& given, const std::filesystem::path& folder, const Registry& registry);

  std::string source = "job";  // Names the job in messages.
  Json document;               // Complete, with absolute paths: it runs again from anywhere.
  Choice manifold;
  Choice loss;
  Choice strategy;
  DataRequest data;
  std::optional<Choice> generator;
  ShardRequest shards;
  Stop stop;
  uint64_t seed = 0;
};

// Each override is KEY=VALUE: a dotted key, and JSON or else plain text.
Job read_job(const std::filesystem::path& file, const std::vector<std::string>& overrides,
             const Registry& registry);

// JSON if the text is that, or else the text itself.
Json parse_argument(const std::string& text);

}  // namespace manifork
