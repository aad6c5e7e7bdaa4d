// Collects the figures and the warnings that go into a result.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "manifork/abi/context.h"
#include "support/json.hpp"

namespace manifork {

class Report {
 public:
  Report();
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;
  ~Report() = default;

  const mf_report* table() const { return &table_; }

  void set(const std::string& key, Json value);
  void warn(const std::string& message);

  // Once no plugin is running.
  const Json& sections() const { return sections_; }
  const Json& metrics() const { return sections_["metrics"]; }

  // What was written under "/round/" since the last call.
  Json take_round_notes();
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  mf_report table_;
  std::mutex mutex_;
  Json sections_ = {{"metrics", Json::object()}};
  std::vector<std::string> warnings_;
};

}  // namespace manifork
