// A gradient of zero does not make a minimum: on symmetric data every step can stay on a ridge.
#pragma once

#include "solvers/search.hpp"

namespace manifork {

enum class Stationary { minimum, flat, left_saddle };

// Looks for a direction of negative curvature and steps along it. This costs evaluations only if
// the objective gives a bound on its curvature and the bound is not positive.
Stationary leave_saddle(Search& search);

}  // namespace manifork
