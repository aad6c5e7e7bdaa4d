#include "run/problem.hpp"

#include <cmath>
#include <map>

#include "solvers/solvers.hpp"

namespace manifork {
namespace {

// A shard's message is its share of the value, of the two curvatures and of the gradient.
constexpr Index scalars = 3;

mf::Evaluation unpack(const mf::Vector& total) {
  return {total[0], total.tail(total.size() - scalars), total[1], total[2]};
}

mf_status minimise_for_plugin(void* /*self*/, const mf_objective* raw,
                              const mf_solver_settings* settings, double* point,
                              mf_outcome* outcome, mf_error* error) {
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
        return applied != 0;
      };
    }
    minimise(objective, mf::view(point, space.size()),
             {settings->solver, settings->tolerance, settings->max_steps})
        .send(space.size(), point, outcome);
  });
}

std::string status_name(int32_t state) {
  if (state == MF_CONVERGED) return "converged";
  if (state == MF_COMPLETED) return "completed";
  return state == MF_DIVERGED ? "diverged" : "stalled";
}

std::string default_message(const std::string& status) {
  static const std::map<std::string, std::string> messages = {
      {"converged", "within the tolerance of the optimum"},
      {"completed", "the strategy ran to its end"},
      {"diverged", "the loss stopped falling far from the optimum"},
      {"stalled", "no step lowers the loss, yet the tolerance is not met"},
      {"max_rounds", "stop.max_rounds was reached before the optimum"},
      {"max_seconds", "stop.max_seconds was reached before the optimum"},
      {"interrupted", "a signal stopped the run before the optimum"}};
  return messages.at(status);
}

}  // namespace

HostedProblem::HostedProblem(const ShardedLoss& loss, Rounds& rounds, double tolerance,
                             std::optional<mf::Vector> start, Progress& progress)
    : loss_(loss),
      rounds_(rounds),
      tolerance_(tolerance),
      given_start_(std::move(start)),
      progress_(progress) {}

Fit HostedProblem::solve(const PluginContext& strategy) {
  const mf_problem problem = table();
  const auto run = strategy.library().find<mf_strategy_table>(MF_STRATEGY)->run;
  Fit fit;
  try {
    const mf::Solution solution = mf::Solution::receive(
        mf::Vector::Zero(loss_.space().size()), [&](double* point, mf_outcome* outcome) {
          mf::call(run, strategy.table(), &problem, point, outcome);
        });
    fit = {status_name(solution.state), solution.message, solution.point};
    fit.flat = solution.flat;
  } catch (const mf::Error& error) {
    if (error.status() != MF_STOPPED || rounds_.refusal().empty() || !(best_ || first_point_))
      throw;
    fit = {rounds_.refusal(), "", best_ ? best_->point : *first_point_};
  }
  if (fit.message.empty()) fit.message = default_message(fit.status);
  if (fit.status != "converged" && fit.status != "completed" && best_) fit.point = best_->point;

  const Visit end = score(fit.point);
  if (!fit.point.allFinite() || !std::isfinite(end.loss)) {
    throw run_error("the loss is not finite at the point that the strategy returned");
  }
  fit.loss = end.loss;
  fit.gradient_norm = end.gradient_norm;
  return fit;
}

mf_problem HostedProblem::table() {
  // Runs work(problem, size of a point) for a caller across the interface.
  static constexpr auto with = [](void* self, mf_error* error, auto work) {
    auto& problem = *static_cast<HostedProblem*>(self);
    return mf::guard(error, [&] { work(problem, problem.loss_.space().size()); });
  };
  return {
      .struct_size = sizeof(mf_problem),
      .self = this,
      .shards = rounds_.table(),
      .space = loss_.space().handle(),
      .tolerance = tolerance_,
      .pooled_start =
          [](void* self, double* point, mf_error* error) {
            return with(self, error, [&](HostedProblem& problem, Index size) {
              mf::VectorSpan(point, size) = problem.pooled_start();
            });
          },
      .evaluate_pooled =
          [](void* self, const double* point, mf_evaluation* pooled, int64_t shard,
             mf_evaluation* watched, mf_error* error) {
            return with(self, error, [&](HostedProblem& problem, Index size) {
              problem.evaluate_pooled(mf::view(point, size), shard, watched).send(size, pooled);
            });
          },
      .shard_start =
          [](void* self, int64_t shard, double* point, mf_error* error) {
            return with(self, error, [&](HostedProblem& problem, Index size) {
              mf::VectorSpan(point, size) = problem.shard_start(shard);
            });
          },
      .evaluate_shard =
          [](void* self, int64_t shard, const double* point, mf_evaluation* out, mf_error* error) {
            return with(self, error, [&](HostedProblem& problem, Index size) {
              problem.loss_.evaluate(shard, mf::view(point, size)).send(size, out);
            });
          },
      .minimise = &minimise_for_plugin};
}

mf::Vector HostedProblem::pooled_start() {
  const auto summarise = [&](Index shard, const mf::VectorSpan& out) {
    loss_.summarise(shard, out);
  };
  if (given_start_) {
    first_point_ = given_start_;
  } else {
    const Index size = loss_.summary_size();
    first_point_ = loss_.start(size > 0 ? rounds_.sum(size, summarise) : mf::Vector());
  }
  return *first_point_;
}

mf::Vector HostedProblem::shard_start(Index shard) const {
  if (given_start_) return *given_start_;
  mf::Vector summary = mf::Vector::Zero(loss_.summary_size());
  loss_.summarise(shard, {summary.data(), summary.size()});
  return loss_.start(summary);
}

mf::Evaluation HostedProblem::evaluate_pooled(mf::VectorView point, Index watched_shard,
                                              mf_evaluation* watched) {
  mf::Evaluation pooled = unpack(
      rounds_.sum(scalars + point.size(), evaluation_message(point, watched_shard, watched)));
  if (!pooled.finite()) return {mf::infinity, mf::Vector::Zero(point.size())};

  last_ = {point, pooled.value, loss_.space().norm(point, pooled.gradient)};
  // Between losses that differ by rounding alone, the gradient tells which point is nearer.
  const bool tied = best_ && std::abs(last_->loss - best_->loss) <= 1e-13 * std::abs(best_->loss);
  if (!best_ || (tied ? last_->gradient_norm < best_->gradient_norm : last_->loss < best_->loss)) {
    best_ = last_;
  }
  rounds_.history().back().loss = last_->loss;
  rounds_.history().back().gradient_norm = last_->gradient_norm;
  progress_.begin(fmt::format("round {}: loss {:.9g}, gradient {:.2g}", rounds_.history().size(),
                              last_->loss, last_->gradient_norm));
  return pooled;
}

Rounds::Write HostedProblem::evaluation_message(mf::VectorView point, Index watched_shard,
                                                mf_evaluation* watched) const {
  return [=, this, x = mf::Vector(point)](Index shard, mf::VectorSpan message) {
    const mf::Evaluation own = loss_.evaluate(shard, x);
    if (watched != nullptr && shard == watched_shard) own.send(x.size(), watched);
    message << own.value, own.mean_curvature, own.least_curvature, own.gradient;
    message *= rounds_.table()->shares[shard];
  };
}

HostedProblem::Visit HostedProblem::score(const mf::Vector& point) {
  for (const std::optional<Visit>& visit : {last_, best_}) {
    if (visit && visit->point == point) return *visit;
  }
  const mf::Evaluation pooled =
      unpack(rounds_.sum_uncounted(scalars + point.size(), evaluation_message(point, 0, nullptr)));
  return {point, pooled.value, loss_.space().norm(point, pooled.gradient)};
}

}  // namespace manifork
