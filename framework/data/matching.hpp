// Finds the columns that were fitted in another file: held-out rows, or rows to predict.
#pragma once

#include <string>
#include <vector>

#include "data/request.hpp"

namespace manifork {

class OtherFile {
 public:
  // Reads the header of the request's first input.
  explicit OtherFile(DataRequest& request);

  // Empty names if it has no header.
  const std::vector<std::string>& header() const { return header_; }

  // Whether exactly one column has this name.
  bool has(const std::string& name) const;

  // Selects the columns by these names if it has them all, and returns whether it did.
  bool select(const std::vector<std::string>& names);

  // Columns that are taken by position must not have any of these names in another place.
  void check_order(const std::vector<std::string>& names) const;

 private:
  DataRequest& request_;
  std::vector<std::string> header_;
};

// The names of the leading labels and then of the numbers; none if the data had no header.
std::vector<std::string> fitted_names(std::vector<std::string> label_names, Index leading_labels,
                                      const std::vector<std::string>& names);

}  // namespace manifork
