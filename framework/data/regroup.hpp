// Moves rows to the ranks that hold their shards.
#pragma once

#include <functional>
#include <vector>

#include "comm/team.hpp"
#include "data/table.hpp"

namespace manifork {

// Collective. `shard_of` takes a row of this rank's table. Returns this rank's shards one after
// another, each in the order of the input, and writes their lengths.
Table regroup(Table table, const std::function<Index(Index)>& shard_of, const Split& shards_by_rank,
              bool weighted, Team& team, std::vector<Index>& shard_rows);

// A seeded permutation of [0, count) that is computed for one item at a time, so that no rank
// holds all of it: a Feistel network, repeated until the result is in range.
class Permutation {
 public:
  Permutation(Index count, uint64_t seed);
  Index operator()(Index item) const;

 private:
  uint64_t count_;
  uint64_t seed_;
  unsigned half_bits_;
};

}  // namespace manifork
