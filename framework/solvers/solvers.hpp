// Riemannian solvers. Each moves the search until it returns a state such as MF_CONVERGED.
#pragma once

#include "solvers/search.hpp"

namespace manifork {

int32_t lbfgs(Search& search);
int32_t conjugate_gradient(Search& search);
int32_t steepest_descent(Search& search);
int32_t trust_region(Search& search);

// Runs the solver that the settings name, and goes on if it ends on a saddle.
mf::Solution minimise(const mf::Objective& objective, mf::Vector start,
                      const mf::SolverSettings& settings);

// The same, as an mf_minimise_fn.
mf_status minimise_for_plugin(const mf_objective* raw, const mf_solver_settings* settings,
                              double* point, mf_outcome* outcome, mf_error* error);

}  // namespace manifork
