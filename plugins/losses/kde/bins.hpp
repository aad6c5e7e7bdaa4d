// The second round: each column's weights, binned linearly on nodes that cover its bulk.
#pragma once

#include "kernel.hpp"
#include "manifork/survey.hpp"

namespace kde {

// Evenly spaced over at least the median +- 8 scales. Nodes from the least to the greatest value
// would leave the bulk a handful of them after one outlier.
struct Nodes {
  static constexpr Index count = 4096;
  // The weights below and above the nodes come first and last.
  static constexpr Index message_size = count + 2;

  // Round numbers, so that surveys of different partitions mostly give the very same nodes.
  explicit Nodes(const mf::Extent& extent)
      : step(std::exp2(std::ceil(std::log2(17 * extent.scale / count)))),
        centre(std::round(extent.median / (64 * step)) * 64 * step) {}

  void add(double value, double weight, double* message) const {
    const double place = (value - centre) / step + count / 2.0;
    if (!(place >= 0 && place < count - 1)) {
      message[place < 0 ? 0 : count + 1] += weight;
      return;
    }
    const auto node = static_cast<Index>(place);
    const double beyond = place - static_cast<double>(node);
    message[1 + node] += weight * (1 - beyond);
    message[2 + node] += weight * beyond;
  }

  double step;
  double centre;
};

// The messages of all columns, end to end.
inline Vector bin(const mf::Rows& rows, const mf::Survey& survey) {
  return rows.sum(
      rows.width() * Nodes::message_size, [&](const mf::Block& block, mf::VectorSpan sums) {
        for (Index j = 0; j < rows.width(); ++j) {
          const Nodes nodes(survey.extent(j));
          for (Index i = 0; i < block.count(); ++i) {
            nodes.add(block.values(i, j), block.weights != nullptr ? block.weights[i] : 1,
                      &sums[j * Nodes::message_size]);
          }
        }
      });
}

// One column's binned distribution. Lengths are in steps between nodes.
class Histogram {
 public:
  Histogram(mf::VectorView message, double count)
      : shares_(message / message.sum()), pairs_(Vector::Zero(Nodes::count)), count_(count) {
    Index first = 1;
    Index end = 1 + Nodes::count;
    while (first < end && shares_[first] == 0) ++first;
    while (first < end && shares_[end - 1] == 0) --end;
    for (Index lag = 0; lag < end - first; ++lag) {
      const Index overlap = end - first - lag;
      pairs_[lag] = shares_.segment(first, overlap).dot(shares_.segment(first + lag, overlap));
    }
    pairs_.tail(Nodes::count - 1) *= 2;
    // A row beyond the nodes is paired with itself alone.
    pairs_[0] += (shares_[0] + shares_[Nodes::count + 1]) / count;
  }

  double count() const { return count_; }

  // The weighted mean of f((y_i - y_k) / width) / width over all pairs, i = k included, for an even
  // f with Gaussian tails.
  template <class Function>
  double mean_over_pairs(double width, Function f) const {
    double total = 0;
    for (Index lag = 0; lag < Nodes::count && static_cast<double>(lag) <= 14 * width; ++lag) {
      if (pairs_[lag] > 0) total += pairs_[lag] * f(static_cast<double>(lag) / width);
    }
    return total / width;
  }

  // As R's default, between order statistics; to within a step.
  double interquartile_range() const { return quantile(0.75) - quantile(0.25); }

  // The usual gap between the values of a column that was rounded to a few of them, or else 0.
  double rounding() const {
    std::vector<double> gaps;
    Index previous = 0;
    for (Index node = 1; node <= Nodes::count; ++node) {
      if (shares_[node] == 0 || (previous > 0 && node == previous + 1)) continue;
      if (previous > 0 && node == previous + 2) return 0;  // One value reaches two nodes at most.
      if (previous > 0) gaps.push_back(static_cast<double>(node - previous));
      previous = node;
    }
    if (gaps.empty() || count_ < 4 * static_cast<double>(gaps.size() + 1)) return 0;
    std::ranges::sort(gaps);
    return gaps[(gaps.size() - 1) / 2];
  }

 private:
  double quantile(double level) const {
    const double rank = level * (count_ - 1);
    const double lower = std::floor(rank);
    return (lower + 1 - rank) * order_statistic(lower) +
           (rank - lower) * order_statistic(lower + 1);
  }

  // The mean place of the weight between rank / n and (rank + 1) / n.
  double order_statistic(double rank) const {
    double below = 0;
    double moment = 0;
    double mass = 0;
    for (Index node = 0; node < shares_.size(); ++node) {
      const double above = below + shares_[node] * count_;
      const double overlap = std::max(std::min(above, rank + 1) - std::max(below, rank), 0.0);
      moment += overlap * static_cast<double>(node);
      mass += overlap;
      below = above;
    }
    return mass > 0 ? moment / mass : static_cast<double>(shares_.size() - 1);
  }

  Vector shares_;
  Vector pairs_;  // The share of the pairs at each distance.
  double count_;
};

}  // namespace kde
