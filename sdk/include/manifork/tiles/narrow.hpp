// WideTile's operations for rows of a few numbers, which are transposed to put lanes across them.
#pragma once

#include <algorithm>
#include <array>

#include "manifork/tiles/per_row.hpp"

namespace mf::simd {

template <Index width>
class NarrowTile {
 public:
  static Index capacity() { return max_tile_rows; }

  void select(const double* rows, Index count) {
    count_ = count;
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < width; ++j) columns_[j][i] = rows[i * width + j];
    }
    for (Index i = count; i % lane_count != 0; ++i) {
      for (Index j = 0; j < width; ++j) columns_[j][i] = rows[j];
    }
    for (Index j = 0; j < count * width; j += 8) {
      __builtin_prefetch(rows + 2 * max_tile_rows * width + j, 0, 3);
    }
  }

  void squared_lengths(PerRow& out) const {
    for (Index i = 0; i < count_; i += lane_count) {
      store(sum_of_squares([&](Index j) { return at(i, j); }), &out[i]);
    }
  }

  void squared_distances(const double* x, PerRow& out) const {
    for (Index i = 0; i < count_; i += lane_count) {
      store(sum_of_squares([&](Index j) { return at(i, j) - all(x[j]); }), &out[i]);
    }
  }

  void split(const double* x, PerRow& along, PerRow& squared_across) const {
    for (Index i = 0; i < count_; i += lane_count) {
      Lanes dot = all(0);
      for (Index j = 0; j < width; ++j) dot = hn::MulAdd(at(i, j), all(x[j]), dot);
      store(dot, &along[i]);
      store(sum_of_squares([&](Index j) { return hn::NegMulAdd(dot, all(x[j]), at(i, j)); }),
            &squared_across[i]);
    }
  }

  template <class... Origin>
  void add(const PerRow& c, double* sum, Origin... origin) const {
    std::array<Lanes, width> sums;
    sums.fill(all(0));
    for (Index i = 0; i < count_; i += lane_count) {
      const auto real = hn::FirstN(tag, static_cast<size_t>(count_ - i));
      const Lanes factor = hn::IfThenElseZero(real, load(&c[i]));
      for (Index j = 0; j < width; ++j) {
        sums[j] = hn::MulAdd(factor, (at(i, j) - ... - all(origin[j])), sums[j]);
      }
    }
    for (Index j = 0; j < width; ++j) sum[j] += total(sums[j]);
  }

  template <class... Shift>
  void write(const PerRow& c, double* __restrict out, Shift... shift) const {
    for (Index i = 0; i < count_; ++i) {
      for (Index j = 0; j < width; ++j) {
        out[i * width + j] = c[i] * (columns_[j][i] - ... - (shift.factors[i] * shift.x[j]));
      }
    }
  }

 private:
  Lanes at(Index row, Index column) const { return load(&columns_[column][row]); }

  template <class Value>
  static Lanes sum_of_squares(Value value) {
    Lanes sum = all(0);
    for (Index j = 0; j < width; ++j) sum = hn::MulAdd(value(j), value(j), sum);
    return sum;
  }

  alignas(64) std::array<PerRow, width> columns_;
  Index count_ = 0;
};

}  // namespace mf::simd
