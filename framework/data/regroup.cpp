#include "data/regroup.hpp"

#include <bit>

#include "manifork/host.hpp"
#include "support/threads.hpp"

namespace manifork {

Table regroup(Table table, const std::function<Index(Index)>& shard_of, const Split& shards_by_rank,
              bool weighted, Team& team, std::vector<Index>& shard_rows) {
  const Index width = table.width();
  std::vector<int32_t> shards(table.rows());
  mf::parallel_sum(table.rows(), 1 << 14, 0, [&](Index first, Index last, const mf::VectorSpan&) {
    for (Index row = first; row < last; ++row) shards[row] = static_cast<int32_t>(shard_of(row));
  });
  Array<Index> counts = Array<Index>::Zero(shards_by_rank.total);
  for (const int32_t shard : shards) ++counts[shard];

  // One parcel for each rank, with that rank's shards one after another.
  std::vector<Array<Index>> lengths(team.size());
  std::vector<Array<double>> values(team.size());
  std::vector<Array<double>> weights(team.size());
  std::vector<Array<int64_t>> places(team.size());
  std::vector<Index> next(counts.size());
  std::vector<int> holder(counts.size());
  for (int rank = 0; rank < team.size(); ++rank) {
    const Index first = shards_by_rank.first(rank);
    lengths[rank] = counts.segment(first, shards_by_rank.first(rank + 1) - first);
    Index rows = 0;
    for (Index shard = first; shard < first + lengths[rank].size(); ++shard) {
      next[shard] = std::exchange(rows, rows + counts[shard]);
      holder[shard] = rank;
    }
    values[rank].resize(rows * width);
    weights[rank].resize(weighted ? rows : 0);
    places[rank].resize(rows);
  }
  Index row = 0;
  for (Cells& segment : table.take_segments()) {
    const Cells cells = std::move(segment);  // Freed as soon as it is copied.
    for (Index i = 0; i < cells.rows(); ++i, ++row) {
      const int rank = holder[shards[row]];
      const Index slot = next[shards[row]]++;
      cells.copy(i, 1, &values[rank][slot * width]);
      if (weighted) weights[rank][slot] = table.weights[row];
      places[rank][slot] = std::bit_cast<int64_t>(table.places.at(row));
    }
  }

  lengths = team.all_to_all(std::move(lengths));
  const auto received =
      std::make_shared<std::vector<Array<double>>>(team.all_to_all(std::move(values)));
  weights = team.all_to_all(std::move(weights));
  places = team.all_to_all(std::move(places));

  Table result;
  result.shape = table.shape;
  const auto layout = CellLayout::doubles(width);
  std::vector<Index> taken(team.size());
  shard_rows.assign(lengths[0].size(), 0);
  for (Index shard = 0; shard < std::ssize(shard_rows); ++shard) {
    for (int rank = 0; rank < team.size(); ++rank) {
      const Index rows = lengths[rank][shard];
      const Index first = std::exchange(taken[rank], taken[rank] + rows);
      for (Index i = 0; i < rows; ++i) {
        result.places.mark(result.rows() + i, std::bit_cast<Place>(places[rank][first + i]));
        if (weighted) result.weights.push_back(weights[rank][first + i]);
      }
      result.append(Cells(received, (*received)[rank].data() + first * width, rows, layout));
      shard_rows[shard] += rows;
    }
  }
  return result;
}

Permutation::Permutation(Index count, uint64_t seed)
    : count_(count), seed_(seed), half_bits_((std::bit_width(count_) + 1) / 2) {}

Index Permutation::operator()(Index item) const {
  const uint64_t mask = (uint64_t{1} << half_bits_) - 1;
  auto value = static_cast<uint64_t>(item);
  do {
    for (uint64_t round = 0; round < 4; ++round) {
      const uint64_t low = value & mask;
      value = low << half_bits_ | ((value >> half_bits_ ^ derive_seed(seed_ + round, low)) & mask);
    }
  } while (value >= count_);
  return static_cast<Index>(value);
}

}  // namespace manifork
