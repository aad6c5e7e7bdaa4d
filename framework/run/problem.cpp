#include "run/problem.hpp"

#include <cmath>
#include <map>

#include "run/rivals.hpp"
#include "solvers/solvers.hpp"

namespace manifork {
namespace {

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

HostedProblem::HostedProblem(const ShardedLoss& loss, const PluginContext& strategy, Rounds& rounds,
                             const Job& job, Report& report, Progress& progress)
    : loss_(loss),
      strategy_(strategy),
      rounds_(rounds),
      job_(job),
      report_(report),
      progress_(progress),
      table_(make_table()) {}

Fit HostedProblem::solve(const std::optional<mf::Vector>& start) {
  given_start_ = start;
  first_point_ = start;
  last_ = best_ = nullptr;
  const auto run = strategy_.library().find<mf_strategy_table>(MF_STRATEGY)->run;
  // A loss with no gradient has no best point, but it may have ended its tuning with its best
  // settings when it was stopped. The strategy's few rounds then make an answer of them.
  const bool past_budget = !rounds_.refusal().empty() && !loss_.manifest().offers("gradient");
  Fit fit;
  try {
    std::optional<Rounds::Budgeted> budgeted;
    if (!past_budget) budgeted.emplace(rounds_);
    fit = Fit::of(mf::Solution::receive(mf::Vector::Zero(loss_.space().size()),
                                        [&](double* point, mf_outcome* outcome) {
                                          mf::call(run, strategy_.table(), &table_, point, outcome);
                                        }));
  } catch (const mf::Error& error) {
    if (error.status() != MF_STOPPED || rounds_.refusal().empty()) throw;
    if (!loss_.manifest().offers("gradient")) throw;  // There is no best point to fall back on.
    fit = {rounds_.refusal(), "", first_point_ ? *first_point_ : pooled_start()};
  }
  if (past_budget) {
    fit.status = rounds_.refusal();
    fit.message = default_message(fit.status) + ", while the loss was being tuned";
  }
  if (fit.message.empty()) fit.message = default_message(fit.status);
  if (!fit.finished() && best_) fit.point = best_->point;
  if (loss_.manifest().offers("gradient")) fit.at = score(fit.point);
  if (!fit.point.allFinite() || (fit.at && !fit.at->finite())) {
    throw run_error("the loss is not finite at the point that the strategy returned");
  }
  return fit;
}

mf_problem HostedProblem::make_table() {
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
      .tolerance = job_.stop.tolerance,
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
              problem.loss_.evaluate(problem.loss_.shard(shard), mf::view(point, size))
                  .send(size, out);
            });
          },
      .minimise = &minimise_for_plugin,
      .find =
          [](void* self, const char* table) {
            return static_cast<HostedProblem*>(self)->loss_.find(table);
          },
      .shard = [](void* self, int64_t shard) -> const void* {
        return static_cast<HostedProblem*>(self)->loss_.plugin_shard(shard);
      }};
}

mf::Vector HostedProblem::pooled_start() {
  if (given_start_) return *given_start_;
  const auto summarise = [&](Index shard, const mf::VectorSpan& summary) {
    loss_.summarise(loss_.shard(shard), summary);
  };
  const Index size = loss_.summary_size();
  first_point_ = loss_.start(size > 0 ? rounds_.sum(size, summarise) : mf::Vector());
  return *first_point_;
}

mf::Vector HostedProblem::shard_start(Index shard) const {
  // Only a search tells in which basin to start.
  if (may_have_rivals(loss_, job_)) return fit_shard(loss_, shard, given_start_, job_).point;
  return given_start_ ? *given_start_ : loss_.start(loss_.shard(shard));
}

mf::Evaluation HostedProblem::evaluate_pooled(mf::VectorView point, Index watched_shard,
                                              mf_evaluation* watched) {
  mf::Evaluation pooled = pool(point, true, watched_shard, watched);
  if (!pooled.finite()) return pooled;

  const double slope = loss_.space().norm(point, pooled.gradient);
  last_ = std::make_shared<Visit>(Visit{point, pooled, slope});
  // Between losses that differ by rounding alone, the gradient tells which point is nearer.
  const double least = best_ ? best_->at.value : mf::infinity;
  const bool tied =
      std::abs(pooled.value - least) <= pooled.value_noise + 1e-13 * std::abs(pooled.value);
  if (tied ? slope < best_->gradient_norm : pooled.value < least) best_ = last_;

  Json notes = {{"loss", pooled.value}, {"gradient_norm", slope}};
  notes.update(report_.take_round_notes());
  rounds_.annotate(std::move(notes));
  progress_.begin(fmt::format("round {}: loss {:.9g}, gradient {:.2g}", rounds_.history().size(),
                              pooled.value, slope));
  return pooled;
}

// A shard's message is its share of the value, the two curvatures, the gradient and the extras.
mf::Evaluation HostedProblem::pool(mf::VectorView point, bool counted, Index watched_shard,
                                   mf_evaluation* watched) {
  const Index size = point.size();
  const Index extras = loss_.extra_size();
  const auto watch = [&](mf::Evaluation own) {
    loss_.complete(point, false, own);
    own.send(size, watched);
  };
  const Rounds::Write write = [&](Index shard, mf::VectorSpan message) {
    mf::Evaluation own = loss_.terms(loss_.shard(shard), point);
    const double share = loss_.data().shard_shares()[shard];
    message.head<3>() << share * own.value, share * own.mean_curvature, share * own.least_curvature;
    message.segment(3, size) = share * own.gradient;
    message.tail(extras) = share * own.extras;
    if (watched != nullptr && shard == watched_shard) watch(std::move(own));
  };
  bool replayed = false;
  const mf::Vector total = counted ? rounds_.pure_sum(3 + size + extras, write,
                                                      hash_numbers(point.data(), size), replayed)
                                   : rounds_.sum_uncounted(3 + size + extras, write);
  mf::Evaluation pooled{total[0], total.segment(3, size), total[1], total[2], total.tail(extras)};
  if (replayed && watched != nullptr && loss_.find_shard(watched_shard) != nullptr) {
    const bool holds_all = loss_.data().shard_shares()[watched_shard] == 1;
    watch(holds_all ? pooled : loss_.terms(loss_.shard(watched_shard), point));
  }
  loss_.complete(point, true, pooled);
  return pooled;
}

mf::Evaluation HostedProblem::score(const mf::Vector& point) {
  for (const auto& visit : {last_, best_}) {
    if (visit && visit->point == point) return visit->at;
  }
  mf::Evaluation pooled = pool(point, false, 0, nullptr);
  report_.take_round_notes();
  return pooled;
}

}  // namespace manifork
