#include "data/dataset.hpp"

#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/assignment.hpp"
#include "data/regroup.hpp"
#include "support/limits.hpp"
#include "support/threads.hpp"

namespace manifork {
namespace {

// Keeps the assignment of rows apart from a generator's use of the same seed.
constexpr uint64_t assignment_stream = UINT64_MAX;

Index count_shards(const ShardRequest& request, Index rows, int ranks) {
  if (request.count) return *request.count;
  if (request.rows_per_shard) return std::max<Index>(rows - 1, 0) / *request.rows_per_shard + 1;
  return std::clamp<Index>(rows, 1, ranks);
}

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

// For files that exist only on their own host. Other cuts are judged row by row.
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

// Collective: the row of the data with which each rank's table starts.
std::vector<Index> rank_starts(const Table& table, Team& team) {
  const std::vector<Index> rows = team.all_gather(std::vector{table.rows()});
  std::vector<Index> starts(rows.size());
  std::exclusive_scan(rows.begin(), rows.end(), starts.begin(), Index{0});
  return starts;
}

}  // namespace

Dataset::Dataset(DataSource source, const ShardRequest& request, uint64_t seed, Team& team,
                 Progress& progress, const Dictionaries& known)
    : source_(std::move(source)) {
  if (source_.request.files_of_rank && team.size() > 1) check_cut_stays(request, team);
  // Where the number of rows is known in advance, each rank takes just those of its shards.
  const RowRange own_rows = [&](Index rows) {
    const bool direct = request.assignment == Assignment::contiguous;
    const Split rows_by_shard{rows,
                              direct ? count_shards(request, rows, team.size()) : team.size()};
    const Split shards_by_rank{rows_by_shard.count, team.size()};
    return std::pair(rows_by_shard.first(shards_by_rank.first(team.rank())),
                     rows_by_shard.first(shards_by_rank.first(team.rank() + 1)));
  };
  Part part = read_part(source_, own_rows, team, progress);
  table_ = std::move(part.table);
  for (size_t k = 0; k < std::min(known.size(), table_.labels.size()); ++k) {
    table_.labels[k].recode(known[k]);
  }
  const auto negative = std::ranges::find_if(table_.weights, [](double w) { return w < 0; });
  if (negative != table_.weights.end()) {
    throw input_error("{}: expected a weight of at least 0, found {}",
                      describe_row(negative - table_.weights.begin()), *negative);
  }

  rows_ = team.sum(table_.rows());
  dropped_ = team.sum(table_.dropped);
  if (rows_ == 0) {
    throw input_error("{}: expected rows of data, found no rows{}", source_.describe(),
                      dropped_ > 0 ? " without a missing value" : "");
  }
  progress.begin("cutting shards");
  file_rows_ =
      source_.request.input_count() > 1 ? team.all_gather(part.file_rows) : std::vector{rows_};
  index_shards(cut(request, seed, team), team);
}

Dataset::Dataset(const Dataset& loaded, const ShardRequest& request, uint64_t seed, Team& team)
    : source_(loaded.source_),
      table_(loaded.table_),
      file_rows_(loaded.file_rows_),
      rows_(loaded.rows_),
      dropped_(loaded.dropped_) {
  if (request.assignment == Assignment::each_label && !source_.request.selection.label) {
    throw input_error("shards.by: the data were loaded without that column");
  }
  index_shards(cut(request, seed, team), team);
}

std::unique_ptr<Dataset> Dataset::whole(DataSource source, Progress& progress,
                                        const Dictionaries& known) {
  const auto communicator = in_process_communicator();
  Team alone(*communicator);
  return std::make_unique<Dataset>(std::move(source), ShardRequest{1}, 0, alone, progress, known);
}

// Puts this rank's shards in the table, one after another, and returns their lengths.
std::vector<Index> Dataset::cut(const ShardRequest& request, uint64_t seed, Team& team) {
  const Index count = count_shards(request, rows_, team.size());
  check_shard_count(count);
  if (source_.request.files_of_rank && team.size() > 1) {
    check_cut_stays(request, team);
    if (request.assignment == Assignment::contiguous) return cut_within_ranks(request, team);
  }
  switch (request.assignment) {
    case Assignment::files:
      return cut_by_position(file_rows_, team);
    case Assignment::each_label:
      return move_rows(
          std::ssize(table_.labels.back().names),
          [&](Index row) { return table_.labels.back().codes[row]; }, team);
    case Assignment::first_label:
      table_.places = {};  // Moving them would cost more memory than the rows themselves.
      return move_rows(
          count,
          [&, shards = static_cast<int32_t>(count)](Index row) {
            return table_.labels[0].codes[row] % shards;
          },
          team);
    case Assignment::spatial: {
      const Boxes boxes(table_, rank_starts(table_, team)[team.rank()], rows_,
                        std::max<Index>(table_.width() - request.targets, 1), count, team);
      return move_rows(
          count,
          [&](Index row) {
            mf::Vector scratch(table_.width());
            return boxes.box_of(table_.read(row, 1, scratch.data()));
          },
          team);
    }
    case Assignment::random: {
      if (count == 1) return cut_by_position({rows_}, team);
      const Permutation shuffle(rows_, derive_seed(seed, assignment_stream));
      return move_rows(
          count,
          [&, start = rank_starts(table_, team)[team.rank()]](Index row) {
            return Split{rows_, count}.part_of(shuffle(start + row));
          },
          team);
    }
    default:
      return cut_by_position(Split{rows_, count}.lengths(), team);
  }
}

// Into runs of these lengths. No row moves if each rank has those of its shards already.
std::vector<Index> Dataset::cut_by_position(const std::vector<Index>& lengths, Team& team) {
  shards_by_rank_ = {std::ssize(lengths), team.size()};
  std::vector<Index> firsts{0};
  std::partial_sum(lengths.begin(), lengths.end(), std::back_inserter(firsts));
  const std::vector<Index> starts = rank_starts(table_, team);
  bool in_place = true;
  for (int rank = 0; rank < team.size(); ++rank) {
    in_place = in_place && starts[rank] == firsts[shards_by_rank_.first(rank)];
  }
  if (in_place) {
    return {lengths.begin() + shards_by_rank_.first(team.rank()),
            lengths.begin() + shards_by_rank_.first(team.rank() + 1)};
  }
  const auto shard_of = [&, start = starts[team.rank()]](Index row) {
    return std::ranges::upper_bound(firsts, start + row) - firsts.begin() - 1;
  };
  return move_rows(shards_by_rank_.total, shard_of, team);
}

std::vector<Index> Dataset::cut_within_ranks(const ShardRequest& request, Team& team) {
  const Index most_wanted =
      std::ranges::max(team.all_gather(std::vector{count_shards(request, table_.rows(), 1)}));
  shards_by_rank_ = {request.count.value_or(most_wanted * team.size()), team.size()};
  check_shard_count(shards_by_rank_.total);
  return Split{table_.rows(), shards_by_rank_.lengths()[team.rank()]}.lengths();
}

std::vector<Index> Dataset::move_rows(Index count, const std::function<Index(Index)>& shard_of,
                                      Team& team) {
  check_shard_count(count);
  shards_by_rank_ = {count, team.size()};
  if (count == 1 && team.size() == 1) return {rows_};
  for (Index row = 0; source_.request.files_of_rank && row < table_.rows(); ++row) {
    if (holder(shard_of(row)) != team.rank()) refuse_to_move_rows();
  }
  require_memory(static_cast<double>(table_.rows()) * bytes_to_regroup(table_, team),
                 "moving rows to their shards");
  return regroup(table_, shard_of, shards_by_rank_, team);
}

const double* Dataset::read(Index first, Index count, double* scratch) const noexcept {
  try {
    if (streamed_) {
      check_reads();
      watch_memory(count);
    }
    return table_.read(first, count, scratch);
  } catch (const std::exception&) {
    const std::lock_guard lock(failure_mutex_);
    read_failure_ = std::current_exception();
    std::fill_n(scratch, count * table_.width(), std::nan(""));
    return scratch;
  }
}

// A plugin that keeps its own copy of the rows would undo the streaming, and only its growth shows
// it.
void Dataset::watch_memory(Index rows) const {
  constexpr Index step = 1 << 18;  // Numbers between looks.
  constexpr double margin = 16e6;  // For the program's code, and growth until the next look.
  const Index count = rows * table_.width();
  if (numbers_read_.fetch_add(count) % step + count < step) return;
  require_memory(margin, "what this loss and manifold keep of the rows");
}

void Dataset::check_reads() const {
  const std::lock_guard lock(failure_mutex_);
  if (read_failure_) std::rethrow_exception(read_failure_);
}

void Dataset::index_shards(const std::vector<Index>& local_rows, Team& team) {
  const auto read_shard = [](const void* self, int64_t first, int64_t count, double* scratch) {
    const auto& shard = *static_cast<const LocalShard*>(self);
    return shard.data->read(shard.first + first, count, scratch);
  };
  const Index label_columns = source_.request.selection.leading_labels;
  for (const Labels& labels : table_.labels) label_counts_.push_back(std::ssize(labels.names));
  streamed_ = table_.streamed();
  first_local_ = shards_by_rank_.first(team.rank());
  local_.resize(local_rows.size());
  std::vector<double> local_weights;
  Index first = 0;
  for (Index i = 0; i < local_count(); first += local_rows[i++]) {
    const Index rows = local_rows[i];
    const double* weights = table_.weights.empty() ? nullptr : table_.weights.data() + first;
    local_weights.push_back(weights != nullptr ? mf::view(weights, rows).sum()
                                               : static_cast<double>(rows));
    LocalShard& shard = local_[i];
    shard.data = this;
    shard.first = first;
    for (Index k = 0; k < label_columns; ++k) {
      shard.labels.push_back(table_.labels[k].codes.data() + first);
    }
    shard.rows = {sizeof(mf_rows),
                  &shard,
                  first_local_ + i,
                  shard_count(),
                  rows,
                  table_.width(),
                  weights,
                  local_weights.back(),
                  read_shard,
                  label_columns,
                  shard.labels.data(),
                  label_counts_.data()};
  }
  shard_rows_ = team.all_gather(local_rows);
  shard_shares_ = team.all_gather(local_weights);
  total_weight_ = std::accumulate(shard_shares_.begin(), shard_shares_.end(), 0.0);
  if (!(total_weight_ > 0 && std::isfinite(total_weight_))) {
    throw input_error("{}: expected weights with a positive, finite sum, found {}",
                      source_.describe(), total_weight_);
  }
  for (double& share : shard_shares_) share /= total_weight_;
  if (label_columns > 0) malloc_trim(0);
}

Dictionaries Dataset::dictionaries() const {
  Dictionaries names;
  for (const Labels& labels : table_.labels) names.push_back(labels.names);
  return names;
}

void Dataset::release_rows() {
  table_.take_segments();
  for (Labels& labels : table_.labels) labels.codes.resize(0);
}

void Dataset::release_names() {
  for (Labels& labels : table_.labels) labels.names = std::vector<std::string>();
  malloc_trim(0);
}

void Dataset::naming_rows(Index shard, const std::function<void()>& work) const {
  try {
    work();
  } catch (const mf::Error& error) {
    check_reads();
    if (error.row() < 0 || error.row() >= shard_rows_[shard]) throw;
    const Index row = local_[shard - first_local_].first + error.row();
    throw mf::Error(error.status(), describe_row(row) + ": " + error.what());
  }
}

std::string Dataset::describe_row(Index row) const {
  return table_.places.empty() ? source_.describe() : source_.describe(table_.places.at(row));
}

}  // namespace manifork
