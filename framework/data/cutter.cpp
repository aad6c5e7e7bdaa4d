#include "data/cutter.hpp"

#include <algorithm>
#include <numeric>

#include "data/assignment.hpp"
#include "data/regroup.hpp"
#include "support/limits.hpp"
#include "support/threads.hpp"

namespace manifork {
namespace {

// Keeps the assignment of rows apart from a generator's use of the same seed.
constexpr uint64_t assignment_stream = UINT64_MAX;

void check_shard_count(Index count) {
  if (count > limits::shards) {
    throw input_error("shards: expected up to the limit of {}, found {}", limits::shards, count);
  }
}

[[noreturn]] void refuse_to_move_rows() {
  throw input_error(
      "shards: rows of files with {{rank}} stay on their rank, and this cut would move them; "
      "expected contiguous shards, at least one for each rank");
}

}  // namespace

Index count_shards(const ShardRequest& request, Index rows, int ranks) {
  if (request.count) return *request.count;
  if (request.rows_per_shard) return std::max<Index>(rows - 1, 0) / *request.rows_per_shard + 1;
  return std::clamp<Index>(rows, 1, ranks);
}

void check_cut_stays(const ShardRequest& request, const Team& team) {
  if (request.assignment == Assignment::first_label) {
    throw input_error(
        "data.path: this loss deals rows to shards by their first column, so they would leave "
        "their rank, which {{rank}} forbids");
  }
  if (request.assignment == Assignment::random || request.assignment == Assignment::spatial ||
      request.count.value_or(team.size()) < team.size()) {
    refuse_to_move_rows();
  }
}

std::vector<Index> Cutter::cut(const ShardRequest& request, uint64_t seed) {
  const Index count = count_shards(request, rows_, team_.size());
  check_shard_count(count);
  if (rows_stay_) {
    check_cut_stays(request, team_);
    if (request.assignment == Assignment::contiguous) return cut_within_ranks(request);
  }
  switch (request.assignment) {
    case Assignment::files:
      return cut_by_position(file_rows_);
    case Assignment::each_label:
      return move_rows(std::ssize(table_.labels.back().names),
                       [&](Index row) { return table_.labels.back().codes[row]; });
    case Assignment::first_label:
      table_.places = {};  // Moving them would cost more memory than the rows themselves.
      return move_rows(count, [&, shards = static_cast<int32_t>(count)](Index row) {
        return table_.labels[0].codes[row] % shards;
      });
    case Assignment::spatial: {
      const Boxes boxes(table_, rank_starts()[team_.rank()], rows_,
                        std::max<Index>(table_.width() - request.targets, 1), count, team_);
      return move_rows(count, [&](Index row) {
        mf::Vector scratch(table_.width());
        return boxes.box_of(table_.read(row, 1, scratch.data()));
      });
    }
    case Assignment::random: {
      if (count == 1) return cut_by_position({rows_});
      const Permutation shuffle(rows_, derive_seed(seed, assignment_stream));
      return move_rows(count, [&, start = rank_starts()[team_.rank()]](Index row) {
        return Split{rows_, count}.part_of(shuffle(start + row));
      });
    }
    default:
      return cut_by_position(Split{rows_, count}.lengths());
  }
}

// Into runs of these lengths. No row moves if each rank has those of its shards already.
std::vector<Index> Cutter::cut_by_position(const std::vector<Index>& lengths) {
  shards_by_rank_ = {std::ssize(lengths), team_.size()};
  std::vector<Index> firsts{0};
  std::partial_sum(lengths.begin(), lengths.end(), std::back_inserter(firsts));
  const std::vector<Index> starts = rank_starts();
  bool in_place = true;
  for (int rank = 0; rank < team_.size(); ++rank) {
    in_place = in_place && starts[rank] == firsts[shards_by_rank_.first(rank)];
  }
  if (in_place) {
    return {lengths.begin() + shards_by_rank_.first(team_.rank()),
            lengths.begin() + shards_by_rank_.first(team_.rank() + 1)};
  }
  const auto shard_of = [&, start = starts[team_.rank()]](Index row) {
    return std::ranges::upper_bound(firsts, start + row) - firsts.begin() - 1;
  };
  return move_rows(shards_by_rank_.total, shard_of);
}

std::vector<Index> Cutter::cut_within_ranks(const ShardRequest& request) {
  const Index most_wanted =
      std::ranges::max(team_.all_gather(std::vector{count_shards(request, table_.rows(), 1)}));
  shards_by_rank_ = {request.count.value_or(most_wanted * team_.size()), team_.size()};
  check_shard_count(shards_by_rank_.total);
  return Split{table_.rows(), shards_by_rank_.lengths()[team_.rank()]}.lengths();
}

std::vector<Index> Cutter::move_rows(Index count, const std::function<Index(Index)>& shard_of) {
  check_shard_count(count);
  shards_by_rank_ = {count, team_.size()};
  if (count == 1 && team_.size() == 1) return {rows_};
  for (Index row = 0; rows_stay_ && row < table_.rows(); ++row) {
    if (shards_by_rank_.part_of(shard_of(row)) != team_.rank()) refuse_to_move_rows();
  }
  require_memory(static_cast<double>(table_.rows()) * bytes_to_regroup(table_, team_),
                 "moving rows to their shards");
  return regroup(table_, shard_of, shards_by_rank_, team_);
}

// Collective: the row of the data with which each rank's table starts.
std::vector<Index> Cutter::rank_starts() const {
  const std::vector<Index> rows = team_.all_gather(std::vector{table_.rows()});
  std::vector<Index> starts(rows.size());
  std::exclusive_scan(rows.begin(), rows.end(), starts.begin(), Index{0});
  return starts;
}

}  // namespace manifork
