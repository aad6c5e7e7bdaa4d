// Dot products and weighted sums over a run of rows, at the speed of memory.
//
// A tile is a few rows that stay in the level 1 cache from the first operation on them to the
// last. Wide rows put vector lanes along a row; narrow rows are transposed to put them across rows.
#pragma once

#include <algorithm>
#include <variant>

#include "manifork/tiles/narrow.hpp"
#include "manifork/tiles/wide.hpp"

namespace mf::simd {

// Whichever tile suits the width.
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
