#include "solvers/solvers.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "manifork/newton.hpp"
#include "solvers/saddle.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

// The last steps s and gradient changes y, carried along to the current point.
class Memory {
 public:
  explicit Memory(Index size) : pairs_(2 * capacity(size), size) {}

  bool empty() const { return count_ == 0; }
  void clear() { count_ = oldest_ = 0; }

  void add(const mf::Manifold& space, mf::VectorView from, const Step& step) {
    const mf::Vector& to = step.to.point;
    space.transport_all(from, to, {pairs_.data(), 2 * count_, pairs_.cols()});
    const double sy = space.inner(to, step.displacement, step.gradient_change);
    if (!(sy > 0)) return;  // It would make the model indefinite.
    const Index newest = slot(count_);
    if (count_ < inverse_sy_.size()) {
      ++count_;
    } else {
      oldest_ = slot(1);
    }
    pairs_.row(2 * newest) = step.displacement;
    pairs_.row(2 * newest + 1) = step.gradient_change;
    inverse_sy_[newest] = 1 / sy;
  }

  struct Proposal {
    mf::Vector step;
    bool whole;  // The objective's own.
  };

  // Minus the model's inverse Hessian times the gradient, by the two-loop recursion.
  Proposal propose(const Search& search) const {
    const auto s = [&](Index age) { return mf::row_of(mf::as_batch(pairs_), 2 * slot(age)); };
    const auto y = [&](Index age) { return mf::row_of(mf::as_batch(pairs_), 2 * slot(age) + 1); };
    mf::Vector q = search.gradient();
    mf::Vector alpha(count_);
    for (Index age = count_ - 1; age >= 0; --age) {
      alpha[age] = inverse_sy_[slot(age)] * search.inner(s(age), q);
      q -= alpha[age] * y(age);
    }
    const auto& precondition = search.objective().precondition;
    const int32_t applied =
        precondition ? precondition(search.current().point, {q.data(), q.size()}) : MF_DECLINED;
    if (applied == MF_WHOLE_STEP) return {q, true};
    if (applied == MF_DECLINED) q *= search.step_scale();
    for (Index age = 0; age < count_; ++age) {
      q += (alpha[age] - inverse_sy_[slot(age)] * search.inner(y(age), q)) * s(age);
    }
    return {-search.space().project_tangent(search.current().point, q), false};
  }

 private:
  // Rounds cost more than the recursion does, until the vectors are very long.
  static Index capacity(Index size) { return size <= 10'000 ? 20 : 8; }

  Index slot(Index age) const { return (oldest_ + age) % inverse_sy_.size(); }

  mf::Batch pairs_;
  mf::Vector inverse_sy_ = mf::Vector(pairs_.rows() / 2);
  Index oldest_ = 0;
  Index count_ = 0;
};

mf::Vector downhill(const Search& search) { return -search.step_scale() * search.gradient(); }

}  // namespace

int32_t lbfgs(Search& search) {
  constexpr double flatness = 0.9;
  Memory memory(search.space().size());
  while (!search.converged(mf::infinity)) {
    const Memory::Proposal proposal = memory.propose(search);
    if (search.converged(search.norm(proposal.step))) break;
    if (search.out_of_steps()) return MF_OUT_OF_STEPS;
    // A whole step is only ever shortened, and the model starts afresh after it.
    std::optional<Step> step =
        search.line_search(proposal.step, proposal.whole ? mf::infinity : flatness);
    if (!step && (proposal.whole || !memory.empty())) {
      memory.clear();
      step = search.line_search(downhill(search), flatness);
    }
    if (!step) return MF_STALLED;
    if (proposal.whole) memory.clear();
    memory.add(search.space(), search.current().point, *step);
    if (search.take(*step)) memory.clear();
  }
  return MF_CONVERGED;
}

// Hestenes and Stiefel's formula, restarted where it turns negative.
int32_t conjugate_gradient(Search& search) {
  constexpr double flatness = 0.1;
  mf::Vector direction = downhill(search);
  while (!search.converged()) {
    if (search.out_of_steps()) return MF_OUT_OF_STEPS;
    std::optional<Step> step = search.line_search(direction, flatness);
    if (!step) step = search.line_search(downhill(search), flatness);
    if (!step) return MF_STALLED;
    if (search.take(*step)) {
      direction = downhill(search);
      continue;
    }
    const mf::Vector& s = step->displacement;
    const double sy = search.inner(s, step->gradient_change);
    const double beta = sy > 0 ? search.inner(search.gradient(), step->gradient_change) / sy : 0;
    direction = search.step_scale() * (std::max(beta, 0.0) * s - search.gradient());
    // Where the gradient lies along the last step the two terms cancel, and only rounding is left.
    if (search.norm(direction) < 0.1 * search.norm(downhill(search))) direction = downhill(search);
  }
  return MF_CONVERGED;
}

int32_t steepest_descent(Search& search) {
  while (!search.converged()) {
    if (search.out_of_steps()) return MF_OUT_OF_STEPS;
    const std::optional<Step> step = search.line_search(downhill(search), mf::infinity);
    if (!step) return MF_STALLED;
    search.take(*step);
  }
  return MF_CONVERGED;
}

// Absil, Baker and Gallivan's method, with truncated conjugate gradients for each model.
int32_t trust_region(Search& search) {
  const auto hessian = [&](mf::VectorView v) { return search.hessian_product(v); };
  const double first_slope = search.norm(search.gradient());
  double radius = std::min(search.longest_step(), 10 * search.norm(downhill(search)));
  while (!search.converged()) {
    if (search.out_of_steps()) return MF_OUT_OF_STEPS;
    const Iterate& current = search.current();
    if (radius < search.resolution()) return MF_STALLED;
    const double slope = search.norm(search.gradient());
    const mf::NewtonStep newton = mf::truncated_cg(
        search.space(), current.point, hessian, -search.gradient(),
        {radius, std::clamp(slope / first_slope, 1e-4, 0.1), 2 * search.space().dimension()});
    const double length = search.norm(newton.step);
    Iterate next = search.evaluate_at(newton.step);

    // With H step = -g - residual, the model falls by <residual - g, step> / 2.
    const double predicted = search.inner(newton.residual - search.gradient(), newton.step) / 2;
    double agreement = (current.at.value - next.at.value) / predicted;
    if (predicted < 10 * search.value_noise() && std::isfinite(next.at.value)) {
      agreement = search.space().norm(next.point, next.at.gradient) < slope ? 1 : 0;
    }
    if (!(agreement >= 0.25)) radius = std::min(radius, length) / 4;
    if (agreement > 0.75 && newton.at_boundary)
      radius = std::min(search.longest_step(), 4 * radius);
    if (agreement > 0.1) search.take(search.step_to(std::move(next), newton.step));
  }
  return MF_CONVERGED;
}

mf::Solution minimise(const mf::Objective& objective, mf::Vector start,
                      const mf::SolverSettings& settings) {
  static const std::map<std::string, int32_t (*)(Search&)> solvers = {
      {"lbfgs", &lbfgs},
      {"cg", &conjugate_gradient},
      {"descent", &steepest_descent},
      {"trust_region", &trust_region}};
  const auto solver = solvers.find(settings.solver);
  if (solver == solvers.end()) throw run_error("unknown solver {}", in_quotes(settings.solver));

  Search search(objective, settings, std::move(start));
  while (true) {
    const int32_t state = solver->second(search);
    if (state != MF_CONVERGED) return {search.current().point, state};
    const Stationary kind = leave_saddle(search);
    if (kind != Stationary::left_saddle) {
      return {search.current().point, state, "", kind == Stationary::flat};
    }
  }
}

mf_status minimise_for_plugin(const mf_objective* raw, const mf_solver_settings* settings,
                              double* point, mf_outcome* outcome, mf_error* error) {
  return mf::guard(error, [&] {
    const mf::Manifold space(raw->space);
    mf::Objective objective{space, [&](mf::VectorView at) {
                              return mf::Evaluation::receive(space.size(), [&](mf_evaluation* out) {
                                mf::call(raw->evaluate, raw->user, at.data(), out);
                              });
                            }};
    if (raw->precondition != nullptr) {
      objective.precondition = [&](mf::VectorView at, mf::VectorSpan tangent) {
        int32_t applied = 0;
        mf::call(raw->precondition, raw->user, at.data(), tangent.data(), &applied);
        return applied;
      };
    }
    minimise(objective, mf::view(point, space.size()),
             {settings->solver, settings->tolerance, settings->max_steps})
        .send(space.size(), point, outcome);
  });
}

}  // namespace manifork
