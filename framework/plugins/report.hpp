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
  const Json& values() const { return values_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  mf_report table_;
  std::mutex mutex_;
  Json values_ = Json::object();
  std::vector<std::string> warnings_;
};

}  // namespace manifork
