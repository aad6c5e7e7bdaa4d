// A tile with vector lanes along each row.
#pragma once

#include <algorithm>
#include <array>

#include "manifork/tiles/per_row.hpp"

namespace mf::simd {

class WideTile {
 public:
  static constexpr Index group = 4;

  explicit WideTile(Index width)
      : width_(width),
        whole_((width - 1) / lane_count * lane_count),
        capacity_(std::clamp<Index>(1600 / width / 8 * 8, 8, max_tile_rows)) {}

  Index capacity() const { return capacity_; }

  void select(const double* rows, Index count) {
    rows_ = rows;
    count_ = count;
    ahead_ = rows + std::min<Index>(capacity_ * width_, 16384);
  }

  // |y|^2
  void squared_lengths(PerRow& out) const {
    for (Index first = 0; first < count_; first += group) {
      const Group y = group_at(first);
      reduce<3>(&out[first], [&](Index k, Index j, Lanes sum, auto fresh) {
        const Lanes value = fresh(load(y[k] + j));
        return hn::MulAdd(value, value, sum);
      });
    }
  }

  // |y - x|^2
  void squared_distances(const double* x, PerRow& out) const {
    for (Index first = 0; first < count_; first += group) {
      const Group y = group_at(first);
      reduce<3>(&out[first], [&](Index k, Index j, Lanes sum, auto fresh) {
        const Lanes gap = fresh(load(y[k] + j) - load(x + j));
        return hn::MulAdd(gap, gap, sum);
      });
    }
  }

  // x . y, and |y - (x . y) x|^2
  void split(const double* x, PerRow& along, PerRow& squared_across) const {
    for (Index first = 0; first < count_; first += group) {
      const Group y = group_at(first);
      reduce<2>(&along[first], [&](Index k, Index j, Lanes sum, auto fresh) {
        return hn::MulAdd(load(y[k] + j), fresh(load(x + j)), sum);
      });
    }
    for (Index first = 0; first < count_; first += group) {
      const Group y = group_at(first);
      const std::array<Lanes, group> dot{all(along[first]), all(along[first + 1]),
                                         all(along[first + 2]), all(along[first + 3])};
      reduce<1>(&squared_across[first], [&](Index k, Index j, Lanes sum, auto fresh) {
        const Lanes rest = fresh(hn::NegMulAdd(dot[k], load(x + j), load(y[k] + j)));
        return hn::MulAdd(rest, rest, sum);
      });
    }
  }

  // sum += sum_i c_i (y_i - origin), or sum_i c_i y_i without an origin.
  template <class... Origin>
  void add(const PerRow& c, double* sum, Origin... origin) const {
    for (Index first = 0; first < count_; first += group) {
      const Group y = group_at(first);
      std::array<Lanes, group> factor;
      for (Index k = 0; k < group; ++k) factor[k] = all(first + k < count_ ? c[first + k] : 0);
      const auto terms = [&](Index j) {
        Lanes total = factor[0] * (load(y[0] + j) - ... - load(origin + j));
        for (Index k = 1; k < group; ++k) {
          total = hn::MulAdd(factor[k], (load(y[k] + j) - ... - load(origin + j)), total);
        }
        return total;
      };
      const Index last = width_ - lane_count;
      const Lanes tail = load(sum + last) + terms(last);
      const double* ahead = ahead_;
      for (Index j = 0; j < whole_; j += lane_count) {
        prefetch<1>(ahead);
        store(load(sum + j) + terms(j), sum + j);
      }
      prefetch<1>(ahead);
      ahead_ += width_;
      store(tail, sum + last);
    }
  }

  // out_i = c_i (y_i - shift_i) for Multiples, or c_i y_i without any.
  template <class... Shift>
  void write(const PerRow& c, double* out, Shift... shift) const {
    for (Index i = 0; i < count_; ++i, out += width_) {
      const auto put = [&](Index j) {
        store(all(c[i]) * (load(rows_ + i * width_ + j) - ... - shift.at(i, j)), out + j);
      };
      for (Index j = 0; j < whole_; j += lane_count) put(j);
      put(width_ - lane_count);
    }
  }

 private:
  using Group = std::array<const double*, group>;

  // A short group repeats the last row.
  Group group_at(Index first) const {
    Group rows;
    for (Index k = 0; k < group; ++k) rows[k] = rows_ + std::min(first + k, count_ - 1) * width_;
    return rows;
  }

  // Asks for the next tile, `vectors` at a time. Each step of the two or three operations on a
  // group asks for its share of four, so that memory keeps streaming while they compute.
  template <Index vectors>
  static void prefetch(const double*& ahead) {
    for (Index k = 0; k < vectors * lane_count; k += 8) __builtin_prefetch(ahead + k, 0, 3);
    ahead += vectors * lane_count;
  }

  // Sums term(row, column, sum, fresh) along each row of a group. The last vector ends with the
  // row and so overlaps the one before; `fresh` zeroes the lanes that were already counted.
  template <Index prefetched, class Term>
  void reduce(double* out, Term term) const {
    const double* ahead = ahead_;
    std::array<Lanes, group> sums{all(0), all(0), all(0), all(0)};
    for (Index j = 0; j < whole_; j += lane_count) {
      prefetch<prefetched>(ahead);
      for (Index k = 0; k < group; ++k) sums[k] = term(k, j, sums[k], [](Lanes v) { return v; });
    }
    prefetch<prefetched>(ahead);
    ahead_ += prefetched * width_;
    const Index last = width_ - lane_count;
    const auto counted = hn::FirstN(tag, static_cast<size_t>(whole_ - last));
    for (Index k = 0; k < group; ++k) {
      out[k] =
          total(term(k, last, sums[k], [&](Lanes v) { return hn::IfThenZeroElse(counted, v); }));
    }
  }

  Index width_;
  Index whole_;  // The columns before the last vector.
  Index capacity_;
  const double* rows_ = nullptr;
  mutable const double* ahead_ = nullptr;
  Index count_ = 0;
};

}  // namespace mf::simd
