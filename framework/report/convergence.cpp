#include "report/convergence.hpp"

#include <algorithm>

namespace manifork {
namespace {

std::vector<Series> traces(const std::vector<History>& runs, const std::string& across,
                           const std::string& up) {
  std::vector<Series> all;
  for (const History& run : runs) {
    Series series{Mark::trace, run.name};
    for (const Json& round : run.rounds) {
      if (round.contains(up) && round[up].is_number()) series.add(round[across], round[up]);
    }
    if (series.x.size() > 1) all.push_back(std::move(series));
  }
  return all;
}

}  // namespace

std::string as_words(std::string key) {
  std::ranges::replace(key, '_', ' ');
  return key;
}

std::vector<Figure> convergence_figures(const std::vector<History>& runs, const std::string& note) {
  std::vector<Figure> figures;
  const auto add = [&](const std::string& title, const std::string& caption,
                       const std::string& across, const std::string& up, bool log) {
    Figure figure{title,
                  caption + note,
                  {across, false, {}, true},
                  {as_words(up), log},
                  traces(runs, across, up)};
    if (!figure.series.empty()) figures.push_back(std::move(figure));
  };
  add("By round", "It falls to 0 at the optimum. A rise is a trial step or a new start.", "round",
      "gradient_norm", true);
  add("By time", "From the end of loading.", "seconds", "gradient_norm", true);

  std::vector<std::string> seen{"round", "bytes", "seconds", "loss", "gradient_norm"};
  for (const History& run : runs) {
    for (const Json& round : run.rounds) {
      for (const auto& entry : round.items()) {
        if (std::ranges::find(seen, entry.key()) != seen.end()) continue;
        seen.push_back(entry.key());
        add("Over time: " + as_words(entry.key()), "At every point tried, tuning included.",
            "seconds", entry.key(), false);
      }
    }
  }
  return figures;
}

}  // namespace manifork
