// Rules that send a row to a shard other than by its position.
#pragma once

#include <vector>

#include "comm/team.hpp"
#include "data/table.hpp"

namespace manifork {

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

// Boxes with about equally many rows: a k-d tree over a sample, cut each time along the column that
// is widest there relative to its spread in all the data.
class Boxes {
 public:
  // Collective. The table's first row is row `start` of `rows`; its first `inputs` columns count.
  Boxes(const Table& table, Index start, Index rows, Index inputs, Index count, Team& team);
  Index box_of(const double* row) const;

 private:
  struct Cut {
    Index column = 0;
    double threshold = 0;
  };

  void divide(mf::BatchView sample, const mf::Vector& spread, std::span<Index> rows, Index first,
              Index last);

  std::vector<Cut> cuts_;  // cuts_[b] parts the boxes before b from the rest of its node.
};

}  // namespace manifork
