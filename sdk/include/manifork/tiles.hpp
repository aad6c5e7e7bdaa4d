// Dot products and weighted sums over a run of rows, at the speed of memory.
//
// A tile is a few rows that stay in the level 1 cache from the first operation on them to the
// last. Wide rows put vector lanes along a row; narrow rows are transposed to put them across rows.
#pragma once

#include <algorithm>
#include <array>
#include <variant>

#include "manifork/simd.hpp"

namespace mf::simd {

inline constexpr Index max_tile_rows = 128;

// One number for each row of a tile. Entries past the tile's rows are finite but meaningless.
using PerRow = std::array<double, max_tile_rows>;

// A multiple of x for each row.
struct Multiples {
  const PerRow& factors;
  const double* x;

  Lanes at(Index row, Index column) const { return all(factors[row]) * load(x + column); }
};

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

// The same operations for rows of a few numbers.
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

// Whichever of the two suits the width.
class Tile {
 public:
  explicit Tile(Index width) : tile_(make(width)) {}

  Index capacity() const {
    return std::visit([](const auto& tile) { return tile.capacity(); }, tile_);
  }

  void select(const double* rows, Index count) {
    std::visit([&](auto& tile) { tile.select(rows, count); }, tile_);
  }

  void squared_lengths(PerRow& out) const {
    std::visit([&](const auto& tile) { tile.squared_lengths(out); }, tile_);
  }

  void squared_distances(const double* x, PerRow& out) const {
    std::visit([&](const auto& tile) { tile.squared_distances(x, out); }, tile_);
  }

  void split(const double* x, PerRow& along, PerRow& squared_across) const {
    std::visit([&](const auto& tile) { tile.split(x, along, squared_across); }, tile_);
  }

  template <class... Origin>
  void add(const PerRow& c, double* sum, Origin... origin) const {
    std::visit([&](const auto& tile) { tile.add(c, sum, origin...); }, tile_);
  }

  template <class... Shift>
  void write(const PerRow& c, double* out, Shift... shift) const {
    std::visit([&](const auto& tile) { tile.write(c, out, shift...); }, tile_);
  }

 private:
  using Any = std::variant<WideTile, NarrowTile<1>, NarrowTile<2>, NarrowTile<3>, NarrowTile<4>,
                           NarrowTile<5>, NarrowTile<6>, NarrowTile<7>>;

  template <size_t candidate = 1>
  static Any make(Index width) {
    if constexpr (candidate == std::variant_size_v<Any>) {
      return WideTile(width);
    } else {
      return width == candidate ? Any(std::in_place_index<candidate>) : make<candidate + 1>(width);
    }
  }

  Any tile_;
};

// Calls visit(tile, first row, row count) for each tile of a batch.
template <class Visit>
void for_each_tile(BatchView rows, Visit visit) {
  Tile tile(rows.cols());
  const Index capacity = tile.capacity();
  for (Index first = 0; first < rows.rows(); first += capacity) {
    const Index count = std::min(capacity, rows.rows() - first);
    tile.select(rows.data() + first * rows.cols(), count);
    visit(tile, first, count);
  }
}

// sum_i w_i y_i. Null weights are ones.
inline Vector weighted_sum(BatchView rows, const double* weights) {
  Vector sum = Vector::Zero(rows.cols());
  PerRow weight;
  weight.fill(1);
  for_each_tile(rows, [&](const Tile& tile, Index first, Index count) {
    if (weights != nullptr) std::copy_n(weights + first, count, weight.begin());
    tile.add(weight, sum.data());
  });
  return sum;
}

// Adds sum_i w_i (y_i - origin) to `sum`, and returns sum_i w_i |y_i - origin|^2. Null weights are
// ones.
inline double add_deviations(BatchView rows, const double* weights, const double* origin,
                             double* sum) {
  PerRow squares{};
  PerRow weight;
  weight.fill(1);
  double scatter = 0;
  for_each_tile(rows, [&](const Tile& tile, Index first, Index count) {
    if (weights != nullptr) std::copy_n(weights + first, count, weight.begin());
    tile.squared_distances(origin, squares);
    tile.add(weight, sum, origin);
    scatter += view(weight.data(), count).dot(view(squares.data(), count));
  });
  return scatter;
}

}  // namespace mf::simd
