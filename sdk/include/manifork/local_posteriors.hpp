// The shards' Gaussian posteriors, wherever they are held.
#pragma once

#include <functional>
#include <optional>

#include "manifork/gaussian.hpp"
#include "manifork/shards.hpp"

namespace mf {

class Locals {
 public:
  // Runs on any thread, and never for a shard of no weight.
  using Local = std::function<Gaussian(Index shard)>;
  using Write = std::function<void(Index shard, VectorSpan message)>;

  // Across processes: each sum and gather is a round.
  Locals(const Packing& form, const Shards& shards, Local local)
      : Locals(form, shards, shards.shares(), std::move(local)) {}

  Locals(const Packing& form, const Shards& shards, Vector shares, Local local)
      : form_(form), shares_(std::move(shares)), local_(std::move(local)), shards_(shards) {}

  // All in this process, as in a saved model. The shares add up to 1.
  Locals(const Packing& form, Vector shares, Local local)
      : form_(form), shares_(std::move(shares)), local_(std::move(local)) {}

  const Packing& form() const { return form_; }
  const Vector& shares() const { return shares_; }

  // Call it from that shard's Write.
  Gaussian operator[](Index shard) const { return local_(shard); }

  Vector sum(Index size, const Write& write) const {
    if (shards_) return shards_->sum(size, write);
    return parallel_sum(shares_.size(), 1, size, [&](Index shard, Index, VectorSpan message) {
      if (shares_[shard] > 0) write(shard, message);
    });
  }

  Batch gather(Index size, const Write& write) const {
    if (shards_) return shards_->gather(size, write);
    Batch messages = Batch::Zero(shares_.size(), size);
    parallel_for(shares_.size(), [&](Index shard) {
      if (shares_[shard] > 0) write(shard, {messages.data() + shard * size, size});
    });
    return messages;
  }

 private:
  Packing form_;
  Vector shares_;
  Local local_;
  std::optional<Shards> shards_;
};

struct Combined {
  Gaussian posterior;  // With a covariance. For the median, the moments of its mixture.
  Vector weights;      // Each shard's part of that mixture; for other combiners, its share.
};

}  // namespace mf
