// What the operations on a tile take and give.
#pragma once

#include <array>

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

}  // namespace mf::simd
