// The iterative local estimation algorithm on manifolds (Saparbayeva, Zhang and Lin, 2018).
#include "manifork/export/strategy.hpp"
#include "plain.hpp"
#include "safeguarded.hpp"

namespace {

mf::Solution run(const mf::Context& context, const mf::Problem& problem) {
  const mf::Index local_steps = context.integer("local_steps");
  return context.text("update") == "plain" ? ilea::plain(problem, local_steps)
                                           : ilea::safeguarded(problem, local_steps);
}

}  // namespace

MF_PLUGIN(mf::strategy<run>())
