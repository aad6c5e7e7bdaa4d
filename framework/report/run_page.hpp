// report.html for one run.
#pragma once

#include <string>
#include <vector>

#include "report/figure.hpp"

namespace manifork {

// From the result's document. `source` names the job.
std::string run_page(const std::string& source, const Json& result,
                     const std::vector<Figure>& figures);

// "frechet on sphere", from a complete job.
std::string problem_name(const Json& job);

}  // namespace manifork
