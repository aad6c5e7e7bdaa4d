#include "data/assignment.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "support/threads.hpp"

namespace manifork {
namespace {

mf::Vector deviations(mf::BatchView sample, std::span<const Index> rows) {
  mf::Vector sum = mf::Vector::Zero(sample.cols());
  mf::Vector squares = sum;
  for (const Index row : rows) {
    const auto gap = mf::row_of(sample, row) - mf::row_of(sample, rows[0]);
    sum += gap;
    squares += gap.cwiseAbs2();
  }
  return (squares - sum.cwiseAbs2() / static_cast<double>(rows.size())).cwiseMax(0).cwiseSqrt();
}

}  // namespace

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

Boxes::Boxes(const Table& table, Index start, Index rows, Index inputs, Index count, Team& team)
    : cuts_(count) {
  const uint64_t one_in = std::max<Index>(1, rows / std::max<Index>(20'000, 100 * count));
  std::vector<double> values;
  mf::Vector scratch(table.width());
  for (Index row = 0; row < table.rows(); ++row) {
    if (derive_seed(0, start + row) % one_in != 0) continue;
    const double* taken = table.read(row, 1, scratch.data());
    values.insert(values.end(), taken, taken + inputs);
  }
  values = team.all_gather(values);
  const mf::BatchView sample(values.data(), std::ssize(values) / inputs, inputs);
  std::vector<Index> all(sample.rows());
  std::iota(all.begin(), all.end(), 0);
  divide(sample, deviations(sample, all).cwiseMax(1e-300), all, 0, count);
}

void Boxes::divide(mf::BatchView sample, const mf::Vector& spread, std::span<Index> rows,
                   Index first, Index last) {
  if (last - first < 2 || rows.empty()) return;
  const Index middle = (first + last) / 2;
  Cut& cut = cuts_[middle];
  deviations(sample, rows).cwiseQuotient(spread).maxCoeff(&cut.column);
  const auto value = [&](Index row) { return sample(row, cut.column); };
  std::ranges::stable_sort(rows, {}, value);
  // Equal values stay together, on whichever side leaves the parts nearer to their shares.
  const auto wanted = rows.begin() + std::ssize(rows) * (middle - first) / (last - first);
  const auto below = std::ranges::lower_bound(rows, value(*wanted), {}, value);
  const auto above = std::ranges::upper_bound(rows, value(*wanted), {}, value);
  const bool upper =
      above != rows.end() && (below == rows.begin() || above - wanted < wanted - below);
  const auto split = upper ? above : below;
  cut.threshold = value(*split);
  divide(sample, spread, {rows.begin(), split}, first, middle);
  divide(sample, spread, {split, rows.end()}, middle, last);
}

Index Boxes::box_of(const double* row) const {
  Index first = 0;
  for (Index last = std::ssize(cuts_); last - first > 1;) {
    const Index middle = (first + last) / 2;
    (row[cuts_[middle].column] < cuts_[middle].threshold ? last : first) = middle;
  }
  return first;
}

}  // namespace manifork
