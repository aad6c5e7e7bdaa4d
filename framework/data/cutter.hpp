// Cuts the rows of all ranks into shards, and moves each to the rank that holds its shard.
#pragma once

#include <functional>
#include <numeric>
#include <vector>

#include "comm/team.hpp"
#include "data/request.hpp"
#include "data/table.hpp"

namespace manifork {

// For a request that does not take the count from files or labels.
Index count_shards(const ShardRequest& request, Index rows, int ranks);

// For files that exist only on their own host. Cuts that pass are then judged row by row.
void check_cut_stays(const ShardRequest& request, const Team& team);

class Cutter {
 public:
  // `file_rows` is of every file on every rank. With `rows_stay`, no row may leave its rank.
  Cutter(Table& table, const std::vector<Index>& file_rows, bool rows_stay, Team& team)
      : table_(table),
        file_rows_(file_rows),
        rows_(std::reduce(file_rows.begin(), file_rows.end())),
        rows_stay_(rows_stay && team.size() > 1),
        team_(team) {}

  // Collective. Puts this rank's shards in the table, one after another, and returns their lengths.
  std::vector<Index> cut(const ShardRequest& request, uint64_t seed);

  // Once they are cut.
  const Split& shards_by_rank() const { return shards_by_rank_; }

 private:
  std::vector<Index> cut_by_position(const std::vector<Index>& lengths);
  std::vector<Index> cut_within_ranks(const ShardRequest& request);
  std::vector<Index> move_rows(Index count, const std::function<Index(Index)>& shard_of);
  std::vector<Index> rank_starts() const;

  Table& table_;
  const std::vector<Index>& file_rows_;
  Index rows_;
  bool rows_stay_;
  Team& team_;
  Split shards_by_rank_{1, 1};
};

}  // namespace manifork
