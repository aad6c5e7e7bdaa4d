#include "report/run_page.hpp"

#include <filesystem>

#include "report/convergence.hpp"
#include "report/html.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

constexpr size_t most_table_rows = 15;

void add_verdict(Page& page, const Json& result) {
  const std::string status = result["status"];
  std::vector<std::string> reasons{fmt::format("After {}: {}.", counted(result["rounds"], "round"),
                                               result.value("message", ""))};
  for (const Json& warning : result["warnings"]) {
    reasons.push_back("Warning: " + warning.get<std::string>() + ".");
  }
  if (result["rows_dropped"] != 0) {
    reasons.push_back(
        fmt::format("Left out for a missing value: {}.", counted(result["rows_dropped"], "row")));
  }
  const bool warned = !result["warnings"].empty();
  if (status != "converged" && status != "completed") {
    reasons.emplace_back("The estimate is only the best point so far.");
    page.verdict(Trust::bad, fmt::format("Do not rely on it: stopped short ({})", status), reasons);
  } else if (status == "converged") {
    page.verdict(warned ? Trust::doubtful : Trust::good,
                 warned ? "Converged, but read the warnings" : "Converged on all the data",
                 reasons);
  } else {
    const bool split = result["shards"] != 1;
    if (split) {
      reasons.emplace_back(
          "A one-shot strategy does not check itself. manifork compare measures how far it is from "
          "the pooled answer.");
    }
    page.verdict(warned ? Trust::doubtful : Trust::good,
                 warned ? "Completed, but read the warnings" : "Completed with no warning",
                 reasons);
  }
}

// Long lists are left to the figures and to result.json.
void add_metrics(Facts& facts, const Json& metrics, const std::string& prefix) {
  constexpr size_t longest_list = 20;
  constexpr size_t most_facts = 40;
  for (const auto& entry : metrics.items()) {
    const Json& value = entry.value();
    if (facts.size() >= most_facts || (value.is_array() && value.size() > longest_list)) continue;
    if (value.is_object()) {
      if (!value.empty() && value.front().is_object()) continue;  // A table.
      add_metrics(facts, value, prefix + as_words(entry.key()) + ": ");
    } else {
      facts.emplace_back(prefix + as_words(entry.key()), short_value(value));
    }
  }
}

// An object of objects, such as the groups, with a column for each key of the first.
void add_records(Page& page, const std::string& name, const Json& records) {
  const auto cell = [](const Json& value) {
    return short_value(value.is_object() ? value.value("radius", Json()) : value, 6);
  };
  TextTable table{{name}};
  for (const auto& column : records.front().items()) table[0].push_back(column.key());
  for (const auto& record : records.items()) {
    if (table.size() > most_table_rows) break;
    if (!record.value().is_object()) continue;
    std::vector<std::string> row{record.key()};
    for (size_t k = 1; k < table[0].size(); ++k) {
      row.push_back(cell(record.value().value(table[0][k], Json())));
    }
    table.push_back(std::move(row));
  }
  page.table(table);
  if (records.size() > most_table_rows) {
    page.paragraph(fmt::format("The first {} of {}; result.json has them all.", most_table_rows,
                               records.size()));
  }
}

std::string estimate_text(const Json& estimate) {
  const bool matrix = !estimate.empty() && estimate[0].is_array();
  if (matrix && estimate.size() * estimate[0].size() > 16) {
    return fmt::format("a {} × {} matrix, in estimate.npy", estimate.size(), estimate[0].size());
  }
  if (estimate.size() > 20) return fmt::format("{} numbers, in estimate.npy", estimate.size());
  return short_value(estimate, 7);
}

void add_answer(Page& page, const Json& result) {
  Facts facts;
  if (result.contains("estimate"))
    facts.emplace_back("estimate", estimate_text(result["estimate"]));
  if (result.contains("uncertainty") && result["uncertainty"].contains("radius")) {
    const Json& region = result["uncertainty"];
    facts.emplace_back(
        fmt::format("radius of the {}% region", short_number(100 * region.value("level", 0.0))),
        short_value(region["radius"]));
  }
  if (const std::string loss = short_value(result["loss"], 7); loss != "-") {
    facts.emplace_back("loss", loss);
  }
  add_metrics(facts, result["metrics"], "");
  page.facts(facts);
  if (result.contains("groups")) add_records(page, "group", result["groups"]);
  for (const auto& metric : result["metrics"].items()) {
    const Json& value = metric.value();
    if (value.is_object() && !value.empty() && value.front().is_object()) {
      add_records(page, metric.key(), value);
    }
  }
}

}  // namespace

std::string problem_name(const Json& job) {
  return fmt::format("{} on {}", job["loss"].value("name", ""), job["manifold"].value("name", ""));
}

std::string run_page(const std::string& source, const Json& result,
                     const std::vector<Figure>& figures) {
  const Json& job = result["job"];
  Page page(std::filesystem::path(source).filename(),
            fmt::format("{} by {}: {} in {}", problem_name(job), job["strategy"].value("name", ""),
                        counted(result["rows"], "row"),
                        counted(result["shards"], result.contains("groups") ? "group" : "shard")));
  add_verdict(page, result);
  add_answer(page, result);
  page.figures("Convergence", convergence_figures({{"", result["history"]}}, ""));
  page.figures("The picture", figures);

  page.heading("Cost");
  page.facts({{"rounds", short_value(result["rounds"])},
              {"sent by the shards", short_bytes(result["bytes"])},
              {"loading", short_value(result["seconds"]["load"], 2) + " s"},
              {"solving", short_value(result["seconds"]["solve"], 2) + " s"},
              {"ranks", short_value(result["ranks"])},
              {"threads a rank", short_value(result["threads"])}});
  page.listing("The job, with its defaults", format_json(job));
  return page.html();
}

}  // namespace manifork
