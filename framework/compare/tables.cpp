#include "compare/tables.hpp"

#include <algorithm>
#include <cmath>

#include "compare/yardstick.hpp"
#include "data/csv_writer.hpp"
#include "report/convergence.hpp"

namespace manifork {
namespace {

Json plain_values(const Json& record) {
  Json plain = Json::object();
  for (const auto& entry : record.items()) {
    if (entry.value().is_primitive()) plain[entry.key()] = entry.value();
  }
  plain["warnings"] = record["warnings"].size();
  for (const auto& metric : record["metrics"].items()) {
    if (!plain.contains(metric.key())) plain[metric.key()] = metric.value();
  }
  return plain;
}

}  // namespace

std::string shards_label(const Json& row, const Json& summary) {
  const bool mixed = std::any_of(summary.begin(), summary.end(), [&](const Json& other) {
    return other["assign"] != row["assign"];
  });
  return short_value(row["shards"]) + (mixed ? " " + row["assign"].get<std::string>() : "");
}

TextTable summary_table(const Json& summary) {
  struct Heading {
    std::string name;
    std::string key;
    int digits;
  };
  std::string test_metric;
  TextTable table{{"strategy", "shards"}};
  for (const Json& row : summary) {
    table.push_back({row["strategy"].get<std::string>(), shards_label(row, summary)});
    if (row["test_metric"].is_string()) test_metric = as_words(row["test_metric"]);
  }
  for (const Heading& heading : std::vector<Heading>{{"to pooled", "distance_to_pooled", 2},
                                                     {"to truth", "distance_to_truth", 3},
                                                     {"loss", "loss", 7},
                                                     {test_metric, "test_error", 4},
                                                     {"coverage", "coverage", 2},
                                                     {"radius", "radius", 3},
                                                     {"rounds", "rounds", 3},
                                                     {"sent", "bytes", 3},
                                                     {"seconds", "seconds", 2}}) {
    const auto value = [&](const Json& row) { return number_or_nan(row, heading.key); };
    const auto is_absent = [&](const Json& row) { return std::isnan(value(row)); };
    if (std::all_of(summary.begin(), summary.end(), is_absent)) continue;
    table[0].push_back(heading.name);
    for (size_t k = 0; k < summary.size(); ++k) {
      table[k + 1].push_back(heading.key == "bytes"
                                 ? short_bytes(value(summary[k]))
                                 : short_number(value(summary[k]), heading.digits));
    }
  }
  table[0].emplace_back("verdict");
  for (size_t k = 0; k < summary.size(); ++k) table[k + 1].push_back(summary[k]["verdict"]);
  return table;
}

std::string records_csv(const Json& records) {
  std::vector<Json> rows;
  std::vector<std::string> columns;
  for (const Json& record : records) {
    for (const auto& entry : rows.emplace_back(plain_values(record)).items()) {
      if (std::ranges::find(columns, entry.key()) == columns.end()) columns.push_back(entry.key());
    }
  }
  std::string text = csv_header(columns);
  for (const Json& row : rows) {
    for (const std::string& column : columns) {
      const Json value = row.value(column, Json());
      if (value.is_string()) {
        append_csv_text(text, value.get<std::string>());
      } else if (value.is_number_float()) {
        if (std::isfinite(value.get<double>())) append_csv_number(text, value);
      } else if (!value.is_null()) {
        text += value.dump();
      }
      text += &column == &columns.back() ? '\n' : ',';
    }
  }
  return text;
}

}  // namespace manifork
