#include "data/regroup.hpp"

#include <malloc.h>

#include <bit>
#include <numeric>

#include "manifork/host.hpp"

namespace manifork {
namespace {

// Where each row goes. The table's columns move one at a time, so that only one is ever doubled.
class Route {
 public:
  Route(Index rows, const std::function<Index(Index)>& shard_of, const Split& shards_by_rank,
        Team& team)
      : team_(team), shards_(rows), holder_(shards_by_rank.total), first_slot_(holder_.size()) {
    mf::parallel_sum(rows, 1 << 14, 0, [&](Index first, Index last, const mf::VectorSpan&) {
      for (Index row = first; row < last; ++row) shards_[row] = static_cast<int32_t>(shard_of(row));
    });
    Array<Index> counts = Array<Index>::Zero(shards_by_rank.total);
    for (const int32_t shard : shards_) ++counts[shard];
    for (int rank = 0; rank < team.size(); ++rank) {
      const Index first = shards_by_rank.first(rank);
      const Index last = shards_by_rank.first(rank + 1);
      Index sent = 0;
      for (Index shard = first; shard < last; ++shard) {
        first_slot_[shard] = std::exchange(sent, sent + counts[shard]);
        holder_[shard] = rank;
      }
      parcel_rows_.push_back(sent);
      arriving_.emplace_back(counts.segment(first, last - first));
    }
    arriving_ = team.all_to_all(std::move(arriving_));
  }

  std::vector<Index> shard_rows() const {
    Array<Index> rows = Array<Index>::Zero(arriving_[0].size());
    for (const Array<Index>& from_rank : arriving_) rows += from_rank;
    return {rows.begin(), rows.end()};
  }

  // Collective. fill(row, out) writes `width` values for each row in turn; `filled` may then free
  // their source. Returns the values of this rank's shards.
  template <class T, class Fill>
  Array<T> move(Index width, Fill fill, const std::function<void()>& filled) const {
    std::vector<Array<T>> parcels(team_.size());
    for (int rank = 0; rank < team_.size(); ++rank)
      parcels[rank].resize(parcel_rows_[rank] * width);
    std::vector<Index> next = first_slot_;
    for (Index row = 0; row < shards_.size(); ++row) {
      const int32_t shard = shards_[row];
      fill(row, parcels[holder_[shard]].data() + next[shard]++ * width);
    }
    filled();
    malloc_trim(0);
    parcels = team_.all_to_all(std::move(parcels));
    if (parcels.size() == 1) return std::move(parcels[0]);

    Index size = 0;
    for (const Array<T>& parcel : parcels) size += parcel.size();
    Array<T> merged(size);
    std::vector<Index> taken(parcels.size());
    T* out = merged.data();
    for (Index shard = 0; shard < arriving_[0].size(); ++shard) {
      for (size_t rank = 0; rank < parcels.size(); ++rank) {
        const Index count = arriving_[rank][shard] * width;
        if (count == 0) continue;  // The parcel may be freed already.
        out = std::copy_n(parcels[rank].data() + taken[rank], count, out);
        if ((taken[rank] += count) == parcels[rank].size()) parcels[rank].resize(0);
      }
    }
    return merged;
  }

 private:
  Team& team_;
  Array<int32_t> shards_;
  std::vector<int> holder_;
  std::vector<Index> first_slot_;  // Of each shard in its rank's parcel.
  std::vector<Index> parcel_rows_;
  std::vector<Array<Index>> arriving_;  // From each rank, the rows of each local shard.
};

template <class T>
void move_values(const Route& route, Table& table, Index rows, std::string_view type) {
  const Index width = table.width();
  std::vector<Cells> segments = table.take_segments();
  auto segment = segments.begin();
  Index taken = 0;  // From that segment.
  mf::Vector scratch(std::max<Index>(width, 4096));
  const double* next = nullptr;
  Index buffered = 0;
  const auto fill = [&](Index /*row*/, T* out) {
    if (buffered == 0) {
      if (taken == segment->rows()) {
        [[maybe_unused]] const Cells freed = std::move(*segment++);
        taken = 0;
      }
      buffered = std::min(scratch.size() / std::max<Index>(width, 1), segment->rows() - taken);
      next = segment->read(std::exchange(taken, taken + buffered), buffered, scratch.data());
    }
    --buffered;
    for (Index j = 0; j < width; ++j) out[j] = static_cast<T>(*next++);
  };
  const auto moved = std::make_shared<Array<T>>(route.move<T>(width, fill, [&] { segments = {}; }));
  table.append(Cells(moved, moved->data(), rows, CellLayout::dense_rows(type, width)));
}

}  // namespace

double bytes_to_regroup(const Table& table, const Team& team) {
  // Rows that were in memory are freed before those of other ranks arrive.
  const int copies = table.streamed() && team.size() > 1 ? 2 : 1;
  const Index route = sizeof(int32_t) + (table.places.empty() ? 0 : 3 * sizeof(Place));
  return static_cast<double>(copies * table.width() * (table.narrow() ? 4 : 8) + route);
}

std::vector<Index> regroup(Table& table, const std::function<Index(Index)>& shard_of,
                           const Split& shards_by_rank, Team& team) {
  const Route route(table.rows(), shard_of, shards_by_rank, team);
  std::vector<Index> shard_rows = route.shard_rows();
  const Index rows = std::accumulate(shard_rows.begin(), shard_rows.end(), Index{0});
  const auto anywhere = [&](bool here) { return team.sum(here ? 1 : 0) > 0; };

  if (anywhere(!table.narrow())) {
    move_values<double>(route, table, rows, "=f8");
  } else {
    move_values<float>(route, table, rows, "=f4");
  }
  for (Labels& labels : table.labels) {
    labels.codes = route.move<int32_t>(
        1, [&](Index row, int32_t* out) { *out = labels.codes[row]; },
        [&] { labels.codes.resize(0); });
  }
  if (anywhere(!table.weights.empty())) {
    const Array<double> weights = route.move<double>(
        1, [&](Index row, double* out) { *out = table.weights[row]; }, [] {});
    table.weights.assign(weights.begin(), weights.end());
  }
  if (anywhere(!table.places.empty())) {
    const Array<int64_t> places = route.move<int64_t>(
        1, [&](Index row, int64_t* out) { *out = std::bit_cast<int64_t>(table.places.at(row)); },
        [&] { table.places = {}; });
    table.places.reserve(rows);
    for (Index row = 0; row < rows; ++row)
      table.places.mark(row, std::bit_cast<Place>(places[row]));
  }
  return shard_rows;
}

}  // namespace manifork
