#include "report/figure.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "manifork/arrays.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

constexpr size_t most_dots = 2000;
constexpr size_t most_buckets = 300;
constexpr size_t most_cells_across = 80;

std::string text_at(const Json& object, const char* key) {
  return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

std::vector<double> numbers_at(const Json& object, const char* key) {
  std::vector<double> numbers;
  if (!object.contains(key) || !object[key].is_array()) return numbers;
  for (const Json& value : object[key]) {
    numbers.push_back(value.is_number() ? value.get<double>() : mf::unknown);
  }
  return numbers;
}

std::optional<Series> series_from_json(const Json& given) {
  constexpr std::array kinds{"line", "reference", "points",    "marks",
                             "bars", "band",      "intervals", "cells"};
  const auto* kind = std::ranges::find(kinds, text_at(given, "kind"));
  if (kind == kinds.end()) return std::nullopt;
  Series series{static_cast<Mark>(kind - kinds.begin()), text_at(given, "name"),
                numbers_at(given, "x"), numbers_at(given, "y"), numbers_at(given, "z")};
  const size_t count = series.x.size();
  const bool has_ends = series.mark == Mark::band || series.mark == Mark::intervals;
  const bool sound = series.mark == Mark::cells
                         ? series.z.size() == count * series.y.size()
                         : series.y.size() == count && series.z.size() == (has_ends ? count : 0);
  return sound ? std::optional(std::move(series)) : std::nullopt;
}

size_t stride_for(size_t count, size_t most) {
  return std::max<size_t>((count + most - 1) / most, 1);
}

Series thinned_cells(const Series& series) {
  Series kept{series.mark, series.name};
  const size_t across = stride_for(series.x.size(), most_cells_across);
  const size_t up = stride_for(series.y.size(), most_cells_across);
  for (size_t j = 0; j < series.y.size(); j += up) kept.y.push_back(series.y[j]);
  for (size_t i = 0; i < series.x.size(); i += across) {
    kept.x.push_back(series.x[i]);
    for (size_t j = 0; j < series.y.size(); j += up) {
      kept.z.push_back(series.z[i * series.y.size() + j]);
    }
  }
  return kept;
}

}  // namespace

std::vector<Figure> figures_from_json(const Json& figures) {
  std::vector<Figure> read;
  for (const Json& given : figures) {
    if (!given.is_object()) continue;
    Figure figure{text_at(given, "title"),
                  text_at(given, "caption"),
                  {text_at(given, "x_label")},
                  {text_at(given, "y_label"), text_at(given, "y_scale") == "log"}};
    for (const Json& entry : given.value("series", Json::array())) {
      if (std::optional<Series> series = series_from_json(entry)) {
        figure.series.push_back(std::move(*series));
      } else {
        figure.caption += fmt::format(
            " The series {} is left out: its kind is unknown or its lists differ in length.",
            in_quotes(text_at(entry, "name")));
      }
    }
    read.push_back(std::move(figure));
  }
  return read;
}

Series thinned(const Series& series) {
  if (series.mark == Mark::cells) return thinned_cells(series);
  const size_t count = series.x.size();
  const bool outline = series.mark == Mark::guide || series.mark == Mark::region;
  const bool dots = series.mark == Mark::points || series.mark == Mark::marks;
  if (outline || count <= (dots ? most_dots : 2 * most_buckets)) return series;

  Series kept{series.mark, series.name};
  const size_t stride = stride_for(count, dots ? most_dots : most_buckets);
  for (size_t first = 0; first < count; first += stride) {
    if (dots) {
      kept.add(series.x[first], series.y[first]);
      continue;
    }
    const size_t last = std::min(first + stride, count) - 1;
    const auto [low, high] = std::minmax_element(&series.y[first], &series.y[last] + 1);
    const bool has_ends = !series.z.empty();
    for (const double* value : {std::min(low, high), std::max(low, high)}) {
      kept.add(series.x[value - series.y.data()], has_ends ? *low : *value);
      if (has_ends) kept.z.push_back(*std::max_element(&series.z[first], &series.z[last] + 1));
    }
  }
  return kept;
}

}  // namespace manifork
