// What a loss has in its collective phases. The rules are in abi/loss_options.h.
#pragma once

#include <optional>
#include <utility>

#include "manifork/abi/loss_options.h"
#include "manifork/model.hpp"
#include "manifork/rows.hpp"
#include "manifork/shards.hpp"
#include "manifork/solver.hpp"

namespace mf {

template <class Shard>
class Workshop {
 public:
  explicit Workshop(const mf_workshop* workshop) : workshop_(workshop) {}

  Shards shards() const { return Shards(workshop_->shards); }
  Index label_count(Index column) const { return workshop_->label_counts[column]; }
  Model earlier() const { return Model(workshop_->earlier); }
  Model model() const { return Model(workshop_->model); }

  std::optional<Rows> test() const {
    return workshop_->test != nullptr ? std::optional(Rows(workshop_->test)) : std::nullopt;
  }

  // nullptr unless this process holds the shard and it has weight.
  Shard* shard(Index index) const {
    return static_cast<Shard*>(workshop_->shard(workshop_->self, index));
  }

  // One round: the total of what write(shard, message) writes for each prepared shard.
  template <class Write>
  Vector sum(Index size, Write write) const {
    return shards().sum(size,
                        [&](Index index, VectorSpan message) { write(*shard(index), message); });
  }

  // The same for messages that follow from `inputs`, which a resumed run takes from its checkpoint.
  template <class Write>
  Vector pure_sum(VectorView inputs, Index size, Write write) const {
    return shards().pure_sum(inputs, size, [&](Index index, VectorSpan message) {
      write(std::as_const(*shard(index)), message);
    });
  }

  // Calls visit(shard) for each shard of this process, on its threads. Nothing is sent.
  template <class Visit>
  void for_each_shard(Visit visit) const {
    parallel_for(shards().count(), [&](Index index) {
      if (Shard* held = shard(index)) visit(*held);
    });
  }

  // Runs the job's strategy, and returns the point where it ended and the evaluation there.
  std::pair<Vector, Evaluation> solve(Index size, Index extra_size) const {
    Vector point(size);
    Evaluation pooled = Evaluation::receive(
        size,
        [&](mf_evaluation* raw) { call(workshop_->solve, workshop_->self, point.data(), raw); },
        extra_size);
    return {std::move(point), std::move(pooled)};
  }

  Solution minimise(Objective objective, Vector start, const SolverSettings& settings) const {
    return detail::minimise(workshop_->minimise, std::move(objective), std::move(start), settings);
  }

  void set_estimate(const Shape& shape, const double* values) const {
    workshop_->set_estimate(workshop_->self, &shape, values);
  }

 private:
  const mf_workshop* workshop_;
};

}  // namespace mf
