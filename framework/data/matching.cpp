#include "data/matching.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "data/columns.hpp"
#include "data/input.hpp"
#include "support/text.hpp"

namespace manifork {

OtherFile::OtherFile(DataRequest& request)
    : request_(request), header_(Input(request, 0, true).columns()) {}

bool OtherFile::has(const std::string& name) const {
  return std::ranges::count_if(header_, [&](const auto& own) { return same_name(own, name); }) == 1;
}

bool OtherFile::select(const std::vector<std::string>& names) {
  if (names.empty() || !std::ranges::all_of(names, [&](const auto& name) { return has(name); })) {
    return false;
  }
  request_.selection.columns.assign(names.begin(), names.end());
  return true;
}

void OtherFile::check_order(const std::vector<std::string>& names) const {
  if (std::ranges::all_of(header_, &std::string::empty)) return;
  at_place(request_.input_name(0), [&] {
    const ColumnPositions found = find_columns(request_.selection, header_, std::ssize(header_));
    std::vector<Index> taken = found.labels;
    taken.resize(request_.selection.leading_labels);
    taken.insert(taken.end(), found.values.begin(), found.values.end());
    for (Index place = 0; place < std::ssize(taken); ++place) {
      const std::string& name = header_[taken[place]];
      const auto fitted =
          std::ranges::find_if(names, [&](const auto& known) { return same_name(name, known); });
      if (fitted != names.end() && fitted - names.begin() != place) {
        throw input_error(
            "expected the columns {}, found only some of them, with {} in another place; choose "
            "them with the key 'columns'",
            in_quotes(fmt::to_string(fmt::join(names, ", "))), in_quotes(name));
      }
    }
  });
}

std::vector<std::string> fitted_names(std::vector<std::string> label_names, Index leading_labels,
                                      const std::vector<std::string>& names) {
  if (names.empty() || names[0].empty() || std::ssize(label_names) < leading_labels) return {};
  label_names.resize(leading_labels);
  label_names.insert(label_names.end(), names.begin(), names.end());
  return label_names;
}

}  // namespace manifork
