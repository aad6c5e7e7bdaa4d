#include "compare/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compare/yardstick.hpp"
#include "report/html.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

bool is_finished(const Json& run) {
  return run["status"] == "converged" || run["status"] == "completed";
}

std::vector<double> known_values(const std::vector<Json>& records, const std::string& key) {
  std::vector<double> values;
  for (const Json& record : records) {
    if (const double value = number_or_nan(record, key); !std::isnan(value))
      values.push_back(value);
  }
  return values;
}

// Each is NaN if there are no values.
double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double root_mean_square(std::vector<double> values) {
  for (double& value : values) value *= value;
  return std::sqrt(mean_of(values));
}

double median_of(std::vector<double> values) {
  if (values.empty()) return mf::unknown;
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// The thresholds are explained in docs/compare.md. A comparison with NaN is false.
std::pair<bool, std::string> judge(const Json& row, Index rows) {
  if (row["finished"] != row["trials"]) {
    const std::string status =
        row["status"] == "unsuitable" ? "does not fit" : row.value("status", "");
    if (row["finished"] == 0) return {false, status};
    return {false, fmt::format("{} in {} of {}", status,
                               row["trials"].get<int>() - row["finished"].get<int>(),
                               row["trials"].get<int>())};
  }
  const double relative = number_or_nan(row, "relative_distance");
  const double excess = number_or_nan(row, "excess_loss");
  const double ratio = number_or_nan(row, "radius_ratio");
  // Sampling error alone raises a loss by about 1 / rows of itself.
  const double allowed_excess =
      row["status"] == "converged" ? 1e-3 : 0.2 / static_cast<double>(rows);
  const bool same =
      std::isnan(relative) ? number_or_nan(row, "distance_to_pooled") <= 1e-6 : relative <= 1e-3;
  const bool close = std::isnan(relative) ? excess <= allowed_excess : relative <= 0.25;
  const std::string region = ratio < 0.8    ? ", region too narrow"
                             : ratio > 1.25 ? ", region too wide"
                                            : "";
  const char* answer = same                   ? "as pooled"
                       : !close               ? "differs"
                       : std::isnan(relative) ? "loss as pooled"
                                              : "near pooled";
  return {(same || close) && region.empty(), answer + region};
}

std::string row_name(const Json& row) {
  const std::string name = row["strategy"];
  return row["shards"].is_number() ? name + " on " + counted(row["shards"], "shard") : name;
}

// Each text once, after the strategies that gave it.
void add_grouped(std::vector<std::string>& notes, const Json& summary, const char* key,
                 const char* kind) {
  Json strategies_by_text = Json::object();
  for (const Json& row : summary) {
    for (const Json& text : row[key]) {
      Json& names = strategies_by_text[text.get<std::string>()];
      if (std::find(names.begin(), names.end(), row["strategy"]) == names.end()) {
        names.push_back(row["strategy"]);
      }
    }
  }
  for (const auto& entry : strategies_by_text.items()) {
    const std::vector<std::string> names = entry.value();
    notes.push_back(fmt::format("{} {}: {}.", kind, fmt::join(names, ", "), entry.key()));
  }
}

}  // namespace

Json summarise_trials(const std::vector<Json>& trials, Index rows) {
  const auto unfinished = std::ranges::find_if_not(trials, is_finished);
  const Json& telling = unfinished != trials.end() ? *unfinished : trials.front();
  Json row = {{"strategy", telling["strategy"]},
              {"shards", telling["shards"]},
              {"assign", telling["assign"]},
              {"trials", trials.size()},
              {"finished", std::ranges::count_if(trials, is_finished)},
              {"status", telling["status"]},
              {"message", is_finished(telling) ? Json() : telling["message"]}};
  for (const char* key : {"distance_to_pooled", "distance_to_truth"}) {
    row[key] = root_mean_square(known_values(trials, key));
  }
  row["test_metric"] = trials.front()["test_metric"];
  for (const char* key : {"loss", "excess_loss", "test_error", "coverage", "radius", "radius_ratio",
                          "rounds", "bytes"}) {
    row[key] = mean_of(known_values(trials, key));
  }
  row["seconds"] = median_of(known_values(trials, "seconds"));
  row["relative_distance"] = number_or_nan(row, "distance_to_pooled") /
                             root_mean_square(known_values(trials, "pooled_error"));

  std::vector<Json> metrics;
  metrics.reserve(trials.size());
  for (const Json& trial : trials) metrics.push_back(trial["metrics"]);
  row["metrics"] = Json::object();
  for (const auto& metric : metrics.front().items()) {
    if (!metric.value().is_number()) continue;
    row["metrics"][metric.key()] = mean_of(known_values(metrics, metric.key()));
  }
  // Those of one trial: the others' differ mostly in their numbers.
  const auto warned =
      std::ranges::find_if(trials, [](const Json& trial) { return !trial["warnings"].empty(); });
  row["warnings"] = warned != trials.end() ? (*warned)["warnings"] : Json::array();
  const auto [trusted, verdict] = judge(row, rows);
  row["trusted"] = trusted;
  row["verdict"] = verdict;
  return row;
}

std::string recommendation(const Json& summary) {
  const auto merit = [](const Json& row) {
    return std::tuple(row["shards"].get<double>(), -row["rounds"].get<double>(),
                      -row["bytes"].get<double>());
  };
  const Json* best = nullptr;
  for (const Json& row : summary) {
    if (row["trusted"] == true && (best == nullptr || merit(row) > merit(*best))) best = &row;
  }
  if (best == nullptr) return "None of these runs gives the pooled answer.";
  const double rounds = (*best)["rounds"];
  return fmt::format("Cheapest to trust: {}, at {} round{} and {}.", row_name(*best),
                     short_number(rounds), rounds == 1 ? "" : "s", short_bytes((*best)["bytes"]));
}

std::vector<std::string> comparison_notes(const Json& comparison) {
  std::vector<std::string> notes{
      fmt::format("The pooled answer is that of {}.", row_name(comparison["reference"]))};
  for (const Json& warning : comparison["warnings"]) {
    notes.push_back("Warning: " + warning.get<std::string>() + ".");
  }
  return notes;
}

std::vector<std::string> strategy_notes(const Json& summary) {
  std::vector<std::string> notes;
  add_grouped(notes, summary, "message", "Trouble with");
  add_grouped(notes, summary, "warnings", "Warning from");
  return notes;
}

}  // namespace manifork
