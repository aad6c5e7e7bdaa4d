// Where a minimisation ended, and why.
#pragma once

#include <optional>
#include <string>

#include "manifork/problem.hpp"

namespace manifork {

struct Fit {
  std::string status;
  std::string message;
  mf::Vector point;
  std::optional<mf::Evaluation> at = {};  // None for a loss with no gradient.
  bool flat = false;
  bool rivalled = false;  // Other local minima were found.

  static Fit of(const mf::Solution& solution) {
    const char* status = solution.state == MF_CONVERGED   ? "converged"
                         : solution.state == MF_COMPLETED ? "completed"
                         : solution.state == MF_DIVERGED  ? "diverged"
                                                          : "stalled";
    return {status, solution.message, solution.point, {}, solution.flat};
  }

  bool converged() const { return status == "converged"; }
  bool finished() const { return converged() || status == "completed"; }
};

}  // namespace manifork
