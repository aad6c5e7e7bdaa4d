// Finds the columns that a job names among those of a file.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/request.hpp"

namespace manifork {

struct ColumnPositions {
  std::vector<Index> values;
  std::vector<Index> labels;
  std::optional<Index> weights;
  std::optional<Index> id;
};

// `names` is empty for a file with no header.
ColumnPositions find_columns(const Selection& selection, const std::vector<std::string>& names,
                             Index width);

// The columns that the selection asks for by name.
std::vector<std::string> named_columns(const Selection& selection);

// Equal but for case.
bool same_name(std::string_view a, std::string_view b);

// "column 'latitude'", or "column 5".
std::string describe_column(const std::vector<std::string>& names, Index position);

}  // namespace manifork
