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

struct JobData {
  DataRequest request;
  std::optional<Choice> generator;  // In place of the request's files.
};

// Arrays in memory, in place of data.path and test.path. They are read where they lie.
struct JobArrays {
  std::vector<StoredArray> data;
  std::vector<StoredArray> test;
};

struct Job {
  // Paths in the document are relative to `folder`. The registry must outlive the job.
  Job(const Json& given, const std::filesystem::path& folder, const Registry& registry,
      JobArrays arrays = {});

  std::string source = "job";  // Names the job in messages.
  Json document;               // Complete, with absolute paths: it runs again from anywhere.
  Choice manifold = {};
  Choice loss = {};
  Choice strategy = {};
  JobData data;
  std::optional<JobData> test;
  bool grouped = false;
  ShardRequest shards;
  Stop stop;
  std::optional<double> level;  // Of the region, if one is wanted.
  bool further_starts = true;
  uint64_t seed = 0;
};

// The keys of "data", checked and completed in place, as the loss wants its rows.
JobData read_data_keys(Json& keys, const std::string& place, const std::filesystem::path& folder,
                       const Manifest& loss, const Registry& registry,
                       std::vector<StoredArray> arrays = {});

// What a value of the key "shards" asks for; null for the default. "by" adds its column to `data`.
ShardRequest shard_request(const Json& value, DataRequest& data, const Manifest& loss);

// Each override is KEY=VALUE: a dotted key, and JSON or else plain text.
Job read_job(const std::filesystem::path& file, const std::vector<std::string>& overrides,
             const Registry& registry);

Json in_schema_order(const Json& job);

Column as_column(const Json& value);

// Applies KEY=VALUE to a document.
void apply_override(Json& document, const std::string& setting);

// JSON if the text is that, or else the text itself.
Json parse_argument(const std::string& text);

}  // namespace manifork
