// A job's rows, cut into shards, of which this rank holds a run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "comm/team.hpp"
#include "data/request.hpp"
#include "data/table.hpp"
#include "manifork/abi/loss.h"
#include "support/progress.hpp"

namespace manifork {

class Generator;

struct DataSource {
  const DataRequest& request;
  const Generator* generator = nullptr;  // In place of the request's files.
  bool first_rows_only = false;
};

class Dataset {
 public:
  // Collective. Shards are cut by row, so they do not depend on the number of ranks.
  Dataset(const DataSource& source, const ShardRequest& request, uint64_t seed, Team& team,
          Progress& progress);
  Dataset(const Dataset&) = delete;
  Dataset& operator=(const Dataset&) = delete;
  ~Dataset() = default;

  const mf::Shape& row_shape() const { return table_.shape; }
  Index rows() const { return rows_; }
  Index rows_dropped() const { return dropped_; }
  double total_weight() const { return total_weight_; }

  Index shard_count() const { return shards_by_rank_.total; }
  const std::vector<int64_t>& shard_rows() const { return shard_rows_; }
  const std::vector<double>& shard_shares() const { return shard_shares_; }
  int holder(Index shard) const { return static_cast<int>(shards_by_rank_.part_of(shard)); }

  // This rank holds the shards [first_local, first_local + local_count).
  Index first_local() const { return first_local_; }
  Index local_count() const { return std::ssize(local_); }
  const mf_rows& local_rows(Index shard) const { return local_[shard - first_local_].rows; }

  // "airports.csv: line 12 (id '00R')", for a row of a local shard.
  std::string describe_row(Index shard, Index row) const;

 private:
  struct LocalShard {
    const Table* table;
    Index first;
    mf_rows rows;
  };

  std::vector<Index> cut(const ShardRequest& request, const std::vector<Index>& file_rows,
                         uint64_t seed, Team& team);
  void index_shards(const std::vector<Index>& local_rows, Team& team);
  std::string describe_row(Index row) const;

  DataSource source_;
  Table table_;
  Split shards_by_rank_{1, 1};
  Index first_local_ = 0;
  Index rows_ = 0;
  Index dropped_ = 0;
  double total_weight_ = 0;
  std::vector<int64_t> shard_rows_;
  std::vector<double> shard_shares_;
  std::vector<LocalShard> local_;
};

}  // namespace manifork
