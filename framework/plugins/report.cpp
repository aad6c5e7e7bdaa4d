#include "plugins/report.hpp"

#include <algorithm>

namespace manifork {
namespace {

Report& report_of(void* self) { return *static_cast<Report*>(self); }

}  // namespace

Report::Report()
    : table_{
          sizeof(mf_report),
          this,
          [](void* self, const char* key, double value) { report_of(self).set(key, value); },
          [](void* self, const char* key, const char* value) { report_of(self).set(key, value); },
          [](void* self, const char* key, const mf_shape* shape, const double* values) {
            report_of(self).set(key, json_array(*shape, values));
          },
          [](void* self, const char* message) { report_of(self).warn(message); }} {}

void Report::set(const std::string& key, Json value) {
  const std::lock_guard lock(mutex_);
  try {
    sections_[Json::json_pointer(key.starts_with('/') ? key : "/metrics/" + key)] = value;
  } catch (const Json::exception&) {  // Not a pointer, or one through a number.
    sections_["metrics"][key] = std::move(value);
  }
}

Json Report::take_round_notes() {
  const std::lock_guard lock(mutex_);
  Json notes = sections_.value("round", Json::object());
  sections_.erase("round");
  return notes;
}

void Report::warn(const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::find(warnings_, message) == warnings_.end()) warnings_.push_back(message);
}

}  // namespace manifork
