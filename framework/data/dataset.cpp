#include "data/dataset.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/generator.hpp"
#include "data/read.hpp"
#include "data/regroup.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace manifork {
namespace {

// Keeps the assignment of rows apart from a generator's use of the same seed.
constexpr uint64_t assignment_stream = UINT64_MAX;

Index count_shards(const ShardRequest& request, Index rows, int ranks) {
  return request.count.value_or(std::clamp<Index>(rows, 1, ranks));
}

std::string describe_files(const DataRequest& request) {
  const std::string first = request.files.front().string();
  const Index others = std::ssize(request.files) - 1;
  return others == 0 ? first : fmt::format("{} and {}", first, counted(others, "other file"));
}

}  // namespace

Dataset::Dataset(const DataSource& source, const ShardRequest& request, uint64_t seed, Team& team,
                 Progress& progress)
    : source_(source) {
  // Where the number of rows is known in advance, each rank takes just those of its shards.
  const RowRange own_rows = [&](Index rows) {
    const Split rows_by_shard{rows, count_shards(request, rows, team.size())};
    const Split shards_by_rank{rows_by_shard.count, team.size()};
    return std::pair(rows_by_shard.first(shards_by_rank.first(team.rank())),
                     rows_by_shard.first(shards_by_rank.first(team.rank() + 1)));
  };
  Part part;
  if (source.generator != nullptr) {
    const Index rows = source.generator->rows();
    const auto [first, last] =
        own_rows(source.first_rows_only ? std::min(rows, preview_rows) : rows);
    progress.begin("generating", last - first);
    part.table = source.generator->make(first, last, progress);
  } else {
    part = read_part(source.request, own_rows, source.first_rows_only, team, progress);
  }
  table_ = std::move(part.table);
  const auto negative = std::ranges::find_if(table_.weights, [](double w) { return w < 0; });
  if (negative != table_.weights.end()) {
    throw input_error("{}: expected a weight of at least 0, found {}",
                      describe_row(negative - table_.weights.begin()), *negative);
  }

  rows_ = team.sum(table_.rows());
  dropped_ = team.sum(table_.dropped);
  if (rows_ == 0) {
    throw input_error("{}: expected rows of data, found no rows{}", describe_files(source.request),
                      dropped_ > 0 ? " without a missing value" : "");
  }
  progress.begin("cutting shards");
  index_shards(cut(request, part.file_rows, seed, team), team);
}

// Puts this rank's shards in the table, one after another, and returns their lengths.
std::vector<Index> Dataset::cut(const ShardRequest& request, const std::vector<Index>& file_rows,
                                uint64_t seed, Team& team) {
  if (request.assignment == Assignment::files && source_.request.files.size() > 1) {
    shards_by_rank_ = {std::ssize(source_.request.files), team.size()};
    return file_rows;
  }
  const Index count =
      request.assignment == Assignment::files ? 1 : count_shards(request, rows_, team.size());
  const Split rows_by_shard{rows_, count};
  shards_by_rank_ = {count, team.size()};

  std::vector<Index> starts = team.all_gather(std::vector{table_.rows()});
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), Index{0});
  const bool shuffled = request.assignment == Assignment::random && count > 1;
  bool in_place = !shuffled;
  for (int rank = 0; rank < team.size(); ++rank) {
    in_place = in_place && starts[rank] == rows_by_shard.first(shards_by_rank_.first(rank));
  }

  std::vector<Index> lengths;
  if (in_place) {
    for (Index shard = shards_by_rank_.first(team.rank());
         shard < shards_by_rank_.first(team.rank() + 1); ++shard) {
      lengths.push_back(rows_by_shard.first(shard + 1) - rows_by_shard.first(shard));
    }
    return lengths;
  }
  const Permutation shuffle(rows_, derive_seed(seed, assignment_stream));
  const auto shard_of = [&, start = starts[team.rank()]](Index row) {
    return rows_by_shard.part_of(shuffled ? shuffle(start + row) : start + row);
  };
  table_ = regroup(std::move(table_), shard_of, shards_by_rank_,
                   source_.request.selection.weights.has_value(), team, lengths);
  return lengths;
}

void Dataset::index_shards(const std::vector<Index>& local_rows, Team& team) {
  const auto read = [](const void* self, int64_t first, int64_t count, double* scratch) {
    const auto& shard = *static_cast<const LocalShard*>(self);
    return shard.table->read(shard.first + first, count, scratch);
  };
  first_local_ = shards_by_rank_.first(team.rank());
  local_.resize(local_rows.size());
  std::vector<double> local_weights;
  Index first = 0;
  for (Index i = 0; i < local_count(); first += local_rows[i++]) {
    const Index rows = local_rows[i];
    const double* weights = table_.weights.empty() ? nullptr : table_.weights.data() + first;
    local_weights.push_back(weights != nullptr ? mf::view(weights, rows).sum()
                                               : static_cast<double>(rows));
    local_[i] = {&table_,
                 first,
                 {sizeof(mf_rows), &local_[i], first_local_ + i, rows, table_.width(), weights,
                  local_weights.back(), read}};
  }
  shard_rows_ = team.all_gather(local_rows);
  shard_shares_ = team.all_gather(local_weights);
  total_weight_ = std::accumulate(shard_shares_.begin(), shard_shares_.end(), 0.0);
  if (!(total_weight_ > 0 && std::isfinite(total_weight_))) {
    throw input_error("{}: expected weights with a positive, finite sum, found {}",
                      describe_files(source_.request), total_weight_);
  }
  for (double& share : shard_shares_) share /= total_weight_;
}

std::string Dataset::describe_row(Index shard, Index row) const {
  return describe_row(local_[shard - first_local_].first + row);
}

std::string Dataset::describe_row(Index row) const {
  const Place place = table_.places.at(row);
  if (source_.generator != nullptr) return fmt::format("data.generate: row {}", Index{place.line});
  return describe_place(source_.request, place);
}

}  // namespace manifork
