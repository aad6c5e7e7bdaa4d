// The inputs among which inducing points are chosen: a uniform sample of the distinct ones.
//
// They are those of least hash, so the sample is the same however the rows are sorted or divided.
// Targets take no part in it.
#pragma once

#include <cstring>
#include <map>

#include "manifork/workshop.hpp"
#include "sample.hpp"

namespace gp {

// Keeps the distinct inputs of least hash among those that it is offered.
class LeastHashes {
 public:
  LeastHashes(uint64_t seed, Index inputs, Index most)
      : seed_(seed), inputs_(inputs), most_(most) {}

  Index count() const { return std::ssize(kept_); }

  void offer(const double* input, double threshold) {
    Hash hash(seed_);
    for (Index j = 0; j < inputs_; ++j) {
      const double value = input[j] + 0.0;  // -0 is 0.
      uint64_t bits = 0;
      std::memcpy(&bits, &value, sizeof bits);
      hash.add(bits);
    }
    if (hash.uniform() >= threshold) return;
    kept_.try_emplace(hash.uniform(), input, input + inputs_);
    if (count() > most_) kept_.erase(std::prev(kept_.end()));
  }

  void offer(const mf::Rows& rows, double threshold) {
    mf::for_each_weighted_row(rows, [&](auto row, double) { offer(row.data(), threshold); });
  }

  void write(double* out) const {
    for (const auto& entry : kept_) out = std::ranges::copy(entry.second, out).out;
  }

 private:
  uint64_t seed_;
  Index inputs_;
  Index most_;
  std::map<double, std::vector<double>> kept_;
};

// Two rounds: how many inputs each shard has below a threshold, then those inputs. If repeats
// leave too few, the threshold rises. The result is in the user's units.
inline Batch gather_candidates(const mf::Workshop<Shard>& workshop, uint64_t seed, Index inputs,
                               Index wanted, double rows) {
  const mf::Shards shards = workshop.shards();
  const auto target = static_cast<double>(wanted);
  for (double threshold = (target + 4 * std::sqrt(target)) / rows;;) {
    std::vector<LeastHashes> own(shards.count(), LeastHashes(seed, inputs, wanted));
    const Batch counts = shards.gather(1, [&](Index shard, mf::VectorSpan message) {
      own[shard].offer(workshop.shard(shard)->rows, threshold);
      message[0] = static_cast<double>(own[shard].count());
    });
    const Index longest = std::max<Index>(std::llround(counts.maxCoeff()), 1);
    const Batch sent = shards.gather(longest * inputs, [&](Index shard, mf::VectorSpan message) {
      own[shard].write(message.data());
    });

    LeastHashes all(seed, inputs, wanted);
    for (Index shard = 0; shard < shards.count(); ++shard) {
      for (Index i = 0; i < std::llround(counts(shard, 0)); ++i) {
        all.offer(&sent(shard, i * inputs), 1);
      }
    }
    if (all.count() == wanted || threshold >= 1) {
      Batch candidates(all.count(), inputs);
      all.write(candidates.data());
      return candidates;
    }
    threshold *= 1.5 * target / std::max(static_cast<double>(all.count()), 1.0);
  }
}

}  // namespace gp
