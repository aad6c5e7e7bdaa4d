// report.html for a comparison.
#pragma once

#include <string>
#include <vector>

#include "report/convergence.hpp"

namespace manifork {

// What is kept of the first trial to be drawn.
struct Exhibits {
  std::vector<History> histories;
  std::vector<Figure> pooled;
  std::vector<Figure> variants;
};

// `source` names the job.
std::string comparison_page(const std::string& source, const Json& comparison,
                            const Exhibits& exhibits);

}  // namespace manifork
