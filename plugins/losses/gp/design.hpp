// What the shards send of the inducing sums.
//
// G depends on the inputs and their weights alone. Where the rows are so few that every input is a
// candidate, each process forms G itself, and a message shrinks from M^2 / 2 numbers to M.
#pragma once

#include <map>

#include "inducing.hpp"
#include "manifork/workshop.hpp"

namespace gp {

class Design {
 public:
  // Each shard sends its own G.
  Design() = default;

  // One round, for the total weight at each candidate.
  Design(const mf::Workshop<Shard>& workshop, const Units& units, const Batch& candidates) {
    const auto key = [](const Batch& inputs, Index i) {
      return std::vector<double>(inputs.row(i).begin(), inputs.row(i).end());
    };
    std::map<std::vector<double>, Index> places;
    for (Index i = 0; i < candidates.rows(); ++i) places.emplace(key(candidates, i), i);
    const Vector weights = workshop.sum(candidates.rows(), [&](const Shard& shard, auto message) {
      const Sample own = units.sample(shard.rows);
      for (Index i = 0; i < own.count(); ++i)
        message[places.at(key(own.inputs, i))] += own.weights[i];
    });
    known_ = {candidates, Vector::Zero(weights.size()), weights};
  }

  Index message_size(const Basis& basis) const {
    return known_ ? InducingSums::short_size(basis) : InducingSums::size(basis);
  }

  // From the total of the messages.
  InducingFit fit(Basis basis, Vector totals) const {
    if (!known_) return {std::move(basis), std::move(totals)};
    Vector all = Vector::Zero(InducingSums::size(basis));
    InducingSums::add(basis, *known_, {all.data(), all.size()});
    all.head(totals.size()) = totals;
    return {std::move(basis), std::move(all)};
  }

 private:
  std::optional<Sample> known_;  // With targets of 0.
};

}  // namespace gp
