#include "compare/page.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <set>

#include "compare/summary.hpp"
#include "compare/tables.hpp"
#include "compare/yardstick.hpp"
#include "report/run_page.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

// A line for each strategy and assignment, across the shard counts.
Figure across_shards(const Json& summary, const std::string& key, Figure figure) {
  std::vector<std::string> names;
  std::map<std::string, std::map<double, double>> lines;
  std::set<double> counts;
  std::set<double> values;
  for (const Json& row : summary) {
    const double value = number_or_nan(row, key);
    if (std::isnan(value)) continue;
    const std::string name = row["strategy"].get<std::string>() +
                             shards_label(row, summary).substr(short_value(row["shards"]).size());
    if (!lines.contains(name)) names.push_back(name);
    lines[name][row["shards"]] = figure.y.log ? std::max(value, 1e-16) : value;
    values.insert(value);
    counts.insert(row["shards"].get<double>());
  }
  // A flat figure would only magnify noise.
  if (counts.size() < 2 || *values.rbegin() - *values.begin() <= 0.01 * std::abs(*values.begin())) {
    return figure;
  }
  figure.x = {"shards", true, {counts.begin(), counts.end()}};
  for (const std::string& name : names) {
    figure.series.push_back({Mark::trace, name});
    for (const auto& [count, value] : lines[name]) figure.series.back().add(count, value);
  }
  return figure;
}

std::vector<Figure> figures_across_shards(const Json& summary) {
  std::vector<Figure> figures;
  const auto add = [&](const char* key, const char* title, const char* caption, const Axis& y) {
    Figure figure = across_shards(summary, key, {title, caption, {}, y});
    if (!figure.series.empty()) figures.push_back(std::move(figure));
  };
  add("distance_to_pooled", "Distance to the pooled answer",
      "The root mean square over the trials. Anything below 1e-16 is drawn there.",
      {"distance", true});
  add("rounds", "Rounds", "Each is one exchange among all the shards.",
      {"rounds", false, {}, true});
  add("distance_to_truth", "Distance to the truth", "The root mean square over the trials.",
      {"distance", true});
  add("test_error", "On held-out rows", "The mean over the trials.", {"test score"});
  add("coverage", "Coverage", "How often the region holds the truth.",
      {"coverage", false, {}, true});
  add("radius", "Size of the region", "The mean over the trials.", {"radius", true});
  return figures;
}

Trust trust_in(const Json& row) {
  if (row["trusted"] == true) return Trust::good;
  return row["finished"] == row["trials"] ? Trust::doubtful : Trust::bad;
}

}  // namespace

std::string comparison_page(const std::string& source, const Json& comparison,
                            const Exhibits& exhibits) {
  const Json& summary = comparison["summary"];
  const Json& reference = comparison["reference"];
  Page page(
      std::filesystem::path(source).filename(),
      fmt::format("{}: {}, {}", problem_name(comparison["job"]), counted(comparison["rows"], "row"),
                  counted(comparison["trials"], "trial")));
  std::vector<Trust> trust;
  for (const Json& row : summary) trust.push_back(trust_in(row));
  const bool any_trusted = std::ranges::count(trust, Trust::good) > 0;
  page.verdict(!any_trusted                     ? Trust::bad
               : comparison["warnings"].empty() ? Trust::good
                                                : Trust::doubtful,
               recommendation(summary), comparison_notes(comparison));
  if (reference.contains("estimate") && reference["estimate"].size() <= 6) {
    page.facts({{"pooled estimate", short_value(reference["estimate"], 7)}});
  }
  if (!summary.empty()) page.table(summary_table(summary), trust);
  page.paragraph(
      "As pooled: the same answer as all the rows give together. Near pooled: within a quarter of "
      "that answer's own error. Loss as pooled: another point that fits as well. Distances are "
      "root mean squares over the trials, seconds are "
      "medians, and the rest are means.");
  for (const std::string& note : strategy_notes(summary)) page.paragraph(note);
  page.figures("As the shards grow in number", figures_across_shards(summary));
  page.figures("Convergence", convergence_figures(exhibits.histories, " The first trial."));
  page.figures("What each strategy answers", exhibits.variants);
  page.figures("The pooled answer", exhibits.pooled);
  page.listing("The job, with its defaults", format_json(comparison["job"]));
  return page.html();
}

}  // namespace manifork
