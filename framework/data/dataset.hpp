// A job's rows, cut into shards, of which this rank holds a run.
#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <string>
#include <vector>

#include "data/read.hpp"
#include "manifork/abi/loss.h"

namespace manifork {

// For each label column, the name of each code.
using Dictionaries = std::vector<std::vector<std::string>>;

class Dataset {
 public:
  // Collective. Shards are cut by row, so they do not depend on the number of ranks. Labels take
  // their codes from `known` where it has them.
  Dataset(DataSource source, const ShardRequest& request, uint64_t seed, Team& team,
          Progress& progress, const Dictionaries& known = {});

  // Collective. The rows of `loaded` in other shards, with no reading. `loaded` must have been cut
  // contiguously, must still have its rows, and is left as it is.
  Dataset(const Dataset& loaded, const ShardRequest& request, uint64_t seed, Team& team);
  Dataset(const Dataset&) = delete;
  Dataset& operator=(const Dataset&) = delete;
  ~Dataset() = default;

  // All of the rows as one shard, in this process.
  static std::unique_ptr<Dataset> whole(DataSource source, Progress& progress,
                                        const Dictionaries& known);

  const Table& table() const { return table_; }
  const mf::Shape& row_shape() const { return table_.shape; }
  Dictionaries dictionaries() const;
  const std::vector<int64_t>& label_counts() const { return label_counts_; }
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

  // Frees the numbers and codes, once a loss with labels has made its own copy.
  void release_rows();

  // Frees the labels' names where only their codes are needed, as for held-out rows.
  void release_names();

  // Throws if rows that stream from disk could not be read, or filled the memory. Plugins got NaN
  // for them, since the call that hands them rows has no way to fail.
  void check_reads() const;

  // Runs work on a local shard, and names the file and line of a row that it refuses.
  void naming_rows(Index shard, const std::function<void()>& work) const;

 private:
  struct LocalShard {
    const Dataset* data;
    Index first;
    std::vector<const int32_t*> labels;
    mf_rows rows;
  };

  void make_shards(const ShardRequest& request, uint64_t seed, Team& team);
  const double* read(Index first, Index count, double* scratch) const noexcept;
  void watch_memory(Index rows) const;
  std::string describe_row(Index row) const;

  DataSource source_;
  Table table_;
  std::vector<Index> file_rows_;  // Of every file, on every rank.
  Split shards_by_rank_{1, 1};
  Index first_local_ = 0;
  Index rows_ = 0;
  Index dropped_ = 0;
  double total_weight_ = 0;
  std::vector<int64_t> shard_rows_;
  std::vector<double> shard_shares_;
  std::vector<int64_t> label_counts_;
  std::vector<LocalShard> local_;
  bool streamed_ = false;
  mutable std::atomic<Index> numbers_read_ = 0;
  mutable std::mutex failure_mutex_;
  mutable std::exception_ptr read_failure_;
};

}  // namespace manifork
