// Which combinations of experts mislead on which partitions.
#pragma once

#include <string>

#include "manifork/column_summary.hpp"
#include "manifork/method.hpp"

namespace gp {

// Whether shards hold different regions, as spatial ones and those of sorted rows do: whether their
// means take much more of some input's variance than they would by chance.
inline bool shards_are_regions(const mf::Batch& summaries, mf::Index width) {
  const mf::ColumnSummary all = mf::ColumnSummary::pooled(summaries, width);
  mf::Vector within = mf::Vector::Zero(width);
  double shards = 0;
  for (mf::Index shard = 0; shard < summaries.rows(); ++shard) {
    const mf::ColumnSummary own = mf::ColumnSummary::pooled(summaries.row(shard), width);
    within += own.scatter;
    shards += own.count > 0 ? 1 : 0;
  }
  const double by_chance = (shards - 1) / std::max(all.count - 1, 1.0);
  for (mf::Index j = 0; j + 1 < width; ++j) {
    if (within[j] < 0.6 * (1 - by_chance) * all.scatter[j]) return true;
  }
  return false;
}

// How experts that are combined point by point go wrong on several shards; empty if they do not.
inline std::string pointwise_flaw(mf::Method method, bool regions) {
  using mf::Combiner;
  const bool committee = method.combiner == Combiner::bcm || method.combiner == Combiner::rbcm;
  if (!regions) {
    return committee
               ? "these shards overlap, and a committee takes their experts to be "
                 "independent at each point, so it oversmooths and its intervals for the "
                 "function are too narrow; use spatial shards, \"joint\": true with bcm, or sum"
               : "";
  }
  if (committee) return "";
  const std::string remedy = "; use random shards, bcm, or sum";
  const bool product = method.combiner == Combiner::poe || method.combiner == Combiner::gpoe;
  if (product && method.tempering != mf::Tempering::none) {
    return "these shards hold different regions, so one expert decides each point, and tempering "
           "makes it trust its rows too much and follow their noise" +
           remedy;
  }
  return "these shards hold different regions, so at each point most experts know only the prior, "
         "and they pull the prediction towards its mean" +
         remedy;
}

}  // namespace gp
