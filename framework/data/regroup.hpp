// Moves rows to the ranks that hold their shards.
#pragma once

#include <functional>
#include <vector>

#include "comm/team.hpp"
#include "data/table.hpp"

namespace manifork {

// Collective. `shard_of` takes a row of this rank's table. The table then holds this rank's shards
// one after another, each in the order of the input. Returns their lengths.
std::vector<Index> regroup(Table& table, const std::function<Index(Index)>& shard_of,
                           const Split& shards_by_rank, Team& team);

// About how much more memory that takes for each row.
double bytes_to_regroup(const Table& table, const Team& team);

}  // namespace manifork
