// Where each column's values lie, from one gather, on sorted shards as on random ones.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "manifork/column_summary.hpp"

namespace mf {

struct Extent {
  double least;
  double greatest;

  // Outliers do not move the rest.
  double median;
  double scale;  // The standard deviation, if the column is normal. 0 only if it is constant.
  double low;    // About 3% of the weight is below, and as much above `high`.
  double high;
};

// Shards send the moments of every column, and the range and a few quantiles of the first `ranked`.
// The pooled quantiles are those of the mixture of the shards' distributions; the mean of their
// quartiles would be far too narrow on sorted rows.
class Survey {
 public:
  static Index message_size(Index width, Index ranked) {
    return ColumnSummary::message_size(width) + ranked * (slices + 2);
  }

  static void write(const Rows& rows, Index ranked, VectorSpan message) {
    const Index start = ColumnSummary::message_size(rows.width());
    ColumnSummary(rows).write(message.head(start));
    BatchSpan ranks(message.data() + start, ranked, slices + 2);
    ranks.col(slices).setConstant(infinity);
    ranks.col(slices + 1).setConstant(-infinity);
    if (ranked == 0) return;

    // The quantiles of many rows come from a sample by weight that follows no period of the data.
    const Index enough = std::clamp<Index>(100'000 / rows.shard_count(), 200, 20'000);
    const double unit =
        rows.count() > enough ? rows.total_weight() / static_cast<double>(enough) : 0;
    std::vector<Masses> columns(ranked);
    double phase = 0;
    for_each_weighted_row(rows, [&](Eigen::Map<const Vector> row, double weight) {
      for (Index j = 0; j < ranked; ++j) {
        ranks(j, slices) = std::min(ranks(j, slices), row[j]);
        ranks(j, slices + 1) = std::max(ranks(j, slices + 1), row[j]);
        if (phase * unit < weight) columns[j].emplace_back(row[j], std::max(weight, unit));
      }
      phase += std::numbers::phi - 1;
      if (phase >= 1) phase -= 1;
    });
    parallel_for(ranked, [&](Index j) { ranks.row(j).head(slices) = slice_middles(columns[j]); });
  }

  // From a row for each shard.
  Survey(const Batch& messages, Index width, Index ranked)
      : summary_(ColumnSummary::pooled(messages, width)) {
    for (Index j = 0; j < ranked; ++j) {
      const Index start = message_size(width, j);
      Masses mixture;
      double least = infinity;
      double greatest = -infinity;
      for (Index shard = 0; shard < messages.rows(); ++shard) {
        const double weight = messages(shard, 1);
        if (weight == 0) continue;
        for (Index k = 0; k < slices; ++k) mixture.emplace_back(messages(shard, start + k), weight);
        least = std::min(least, messages(shard, start + slices));
        greatest = std::max(greatest, messages(shard, start + slices + 1));
      }
      const Vector q = slice_middles(mixture);
      // Ties can close the quartiles, and then the outer quantiles. The divisors are the normal's.
      double scale = (q[13] - q[4]) / 1.349;
      if (scale == 0) scale = (q[17] - q[0]) / 3.829;
      if (scale == 0) scale = summary_.deviation()[j];
      extents_.push_back({least, greatest, q[8] + (q[9] - q[8]) / 2, scale, q[0], q[17]});
    }
  }

  // Of one shard by itself.
  static Survey of(const Rows& rows) {
    Batch message(1, message_size(rows.width(), rows.width()));
    write(rows, rows.width(), VectorSpan(message.data(), message.size()));
    return {message, rows.width(), rows.width()};
  }

  Index width() const { return summary_.mean.size(); }
  const ColumnSummary& summary() const { return summary_; }
  const Extent& extent(Index column) const { return extents_[column]; }

 private:
  using Masses = std::vector<std::pair<double, double>>;  // Values and their weights.

  static constexpr Index slices = 18;  // The middles of slices 4 and 13 are the quartiles.

  // The quantiles at (k + 1/2) / slices.
  static Vector slice_middles(Masses& masses) {
    std::ranges::sort(masses);
    double total = 0;
    for (const auto& mass : masses) total += mass.second;
    Vector middles(slices);
    size_t i = 0;
    double below = 0;
    for (Index k = 0; k < slices; ++k) {
      const double wanted = total * (static_cast<double>(k) + 0.5) / slices;
      for (; i + 1 < masses.size() && below + masses[i].second < wanted; ++i) {
        below += masses[i].second;
      }
      middles[k] = masses[i].first;
    }
    return middles;
  }

  ColumnSummary summary_;
  std::vector<Extent> extents_;
};

}  // namespace mf
