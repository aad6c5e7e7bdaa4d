// The pictures of one finished run.
#pragma once

#include <vector>

#include "report/figure.hpp"
#include "run/loaded.hpp"
#include "run/result.hpp"

namespace manifork {

// The plugins' figures; if they gave none, the estimate coordinate by coordinate.
std::vector<Figure> answer_figures(const Job& job, const Loaded& loaded, const Result& result);

// Those, after the figures of the rows if they are points. It is not collective: it draws
// only what this rank holds, so no row is sent anywhere for a picture.
std::vector<Figure> run_figures(const Job& job, const Loaded& loaded, const Result& result);

}  // namespace manifork
