#include "data/columns.hpp"

#include <algorithm>
#include <cctype>

#include "support/text.hpp"

namespace manifork {
namespace {

Index find_column(const Column& column, const std::vector<std::string>& names, Index width,
                  const char* key) {
  if (const auto* position = std::get_if<Index>(&column)) {
    if (*position < width) return *position;
    throw input_error("{}: expected a position from 0 to {}, found {}", key, width - 1, *position);
  }
  const auto& name = std::get<std::string>(column);
  if (names.empty()) {
    throw input_error("{}: the file has no header to find {} in; use positions from 0", key,
                      in_quotes(name));
  }
  const bool exact = std::ranges::find(names, name) != names.end();
  const auto matches = [&](const std::string& other) {
    return exact ? other == name : same_name(other, name);
  };
  const auto found = std::ranges::find_if(names, matches);
  if (found == names.end()) {
    throw input_error("{}: no column {}{}", key, in_quotes(name), suggest(name, names));
  }
  if (std::any_of(std::next(found), names.end(), matches)) {
    throw input_error("{}: several columns are named {}; use a position from 0", key,
                      in_quotes(name));
  }
  return found - names.begin();
}

}  // namespace

ColumnPositions find_columns(const Selection& selection, const std::vector<std::string>& names,
                             Index width) {
  ColumnPositions found;
  if (selection.weights)
    found.weights = find_column(*selection.weights, names, width, "data.weights");
  if (selection.id) found.id = find_column(*selection.id, names, width, "data.id");
  std::vector<bool> taken(width);
  if (found.weights) taken[*found.weights] = true;
  for (const Column& column : selection.columns) {
    const Index position = find_column(column, names, width, "data.columns");
    if (taken[position]) {
      throw input_error("data.columns: {} is used twice", describe_column(names, position));
    }
    taken[position] = true;
    found.values.push_back(position);
  }
  std::optional<Index> label;
  if (selection.label)
    label = find_column(*selection.label, names, width, selection.label_key.c_str());
  if (selection.columns.empty()) {
    for (const auto& role : {found.id, label}) {
      if (role) taken[*role] = true;
    }
    // pandas and R write row labels first, under no name.
    if (names.size() > 1 && names[0].empty()) taken[0] = true;
    for (Index position = 0; position < width; ++position) {
      const bool ignored = !names.empty() && !selection.ignored_suffix.empty() &&
                           names[position].ends_with(selection.ignored_suffix);
      if (!taken[position] && !ignored && std::ssize(found.values) != selection.fixed_width) {
        found.values.push_back(position);
      }
    }
  }
  if (found.values.empty()) throw input_error("no column is left to hold the data");
  if (std::ssize(found.values) != selection.fixed_width.value_or(std::ssize(found.values))) {
    throw input_error("expected {}, found {}", counted(*selection.fixed_width, "column"),
                      found.values.size());
  }
  const auto first_value =
      found.values.begin() + std::min(selection.leading_labels, std::ssize(found.values));
  found.labels.assign(found.values.begin(), first_value);
  found.values.erase(found.values.begin(), first_value);
  if (label) {
    if (std::ranges::count(found.values, *label) > 0 || label == found.weights) {
      throw input_error("{}: {} is used twice", selection.label_key,
                        describe_column(names, *label));
    }
    found.labels.push_back(*label);
  }
  return found;
}

std::vector<std::string> named_columns(const Selection& selection) {
  std::vector<Column> columns = selection.columns;
  for (const auto& role : {selection.weights, selection.id, selection.label}) {
    if (role) columns.push_back(*role);
  }
  std::vector<std::string> names;
  for (const Column& column : columns) {
    if (const auto* name = std::get_if<std::string>(&column)) names.push_back(*name);
  }
  return names;
}

bool same_name(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

std::string describe_column(const std::vector<std::string>& names, Index position) {
  const bool named = position < std::ssize(names) && !names[position].empty();
  return "column " + (named ? in_quotes(names[position]) : std::to_string(position));
}

}  // namespace manifork
