// Figures of how runs progressed, from their results' histories.
#pragma once

#include <string>
#include <vector>

#include "report/figure.hpp"

namespace manifork {

struct History {
  std::string name;
  Json rounds;
};

// The gradient by round and by time, then over time whatever else the loss noted in its rounds.
// None where no run evaluated the pooled loss twice.
std::vector<Figure> convergence_figures(const std::vector<History>& runs, const std::string& note);

// "test_rmse" as "test rmse".
std::string as_words(std::string key);

}  // namespace manifork
