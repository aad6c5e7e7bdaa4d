#include "data/dataset.hpp"

#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/cutter.hpp"
#include "support/limits.hpp"

namespace manifork {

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
  make_shards(request, seed, team);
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
  make_shards(request, seed, team);
}

std::unique_ptr<Dataset> Dataset::whole(DataSource source, Progress& progress,
                                        const Dictionaries& known) {
  const auto communicator = in_process_communicator();
  Team alone(*communicator);
  return std::make_unique<Dataset>(std::move(source), ShardRequest{1}, 0, alone, progress, known);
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

void Dataset::make_shards(const ShardRequest& request, uint64_t seed, Team& team) {
  Cutter cutter(table_, file_rows_, source_.request.files_of_rank != nullptr, team);
  const std::vector<Index> local_rows = cutter.cut(request, seed);
  shards_by_rank_ = cutter.shards_by_rank();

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
