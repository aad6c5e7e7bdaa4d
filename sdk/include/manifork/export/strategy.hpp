// Turns a function, Solution run(const Context&, const Problem&), into a strategy's table.
#pragma once

#include "manifork/context.hpp"
#include "manifork/export/plugin.hpp"
#include "manifork/problem.hpp"

namespace mf {
namespace detail {

template <auto run>
mf_status run_strategy(const mf_context* context, const mf_problem* raw, double* point,
                       mf_outcome* outcome, mf_error* error) {
  return guard(error, [&] {
    const Problem problem(raw);
    run(Context(context), problem).send(problem.space().size(), point, outcome);
  });
}

}  // namespace detail

template <auto run>
Tables strategy() {
  Tables tables;
  tables.add<mf_strategy_table, &detail::run_strategy<run>>(MF_STRATEGY);
  return tables;
}

}  // namespace mf
