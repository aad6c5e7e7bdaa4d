// Moves runs of rows into vector lanes and back: pack j of a run holds column j of all its rows.
#pragma once

#include <algorithm>

#include "manifork/packs.hpp"

namespace mf::lanes {

namespace detail {

using simd::lane_count;
using Vectors = std::array<simd::Lanes, lane_count>;

// Each round sends the even lanes of all vectors to the first half, and the odd ones to the second.
template <class Vector, size_t count>
[[gnu::always_inline]] inline void transpose(std::array<Vector, count>& vectors) {
  if constexpr (count > 1) {
#pragma GCC unroll 4
    for (size_t round = 1; round < count; round *= 2) {
      const std::array<Vector, count> before = vectors;
#pragma GCC unroll 4
      for (size_t k = 0; k < count / 2; ++k) {
        vectors[k] = ConcatEven(simd::tag, before[2 * k + 1], before[2 * k]);
        vectors[k + count / 2] = ConcatOdd(simd::tag, before[2 * k + 1], before[2 * k]);
      }
    }
  }
}

// Whether a whole vector fits at the start of each of `count` rows.
inline bool vectors_fit(Index width, Index count, Index rows_left) {
  return (count - 1) * width + std::max(width, lane_count) <= rows_left * width;
}

// Calls visit(first column) for vectors that cover a row. The last may overlap the one before.
template <class Visit>
[[gnu::always_inline]] inline void for_each_vector(Index width, Visit visit) {
  for (Index j = 0; j < width; j += lane_count) {
    visit(std::max<Index>(std::min(j, width - lane_count), 0));
  }
}

}  // namespace detail

// Takes the run from row `first` on. Lanes past the last row repeat it.
template <Index vectors>
void load_rows(BatchView rows, Index first, simd::Pack<vectors>* packs) {
  using simd::lane_count;
  constexpr Index size = vectors * lane_count;
  const Index width = rows.cols();
  const double* values = row_of(rows, first).data();
  if (!detail::vectors_fit(width, size, rows.rows() - first)) {
    for (Index lane = 0; lane < size; ++lane) {
      const double* row = values + std::min(lane, rows.rows() - first - 1) * width;
      for (Index j = 0; j < width; ++j) packs[j].set(lane, row[j]);
    }
    return;
  }
  // Asks for the next run, or for more of each row if that would not fit in the cache.
  const bool long_rows = width > 512;
  const double* next_run = values + std::max<Index>(size * width, 512);
  for (Index part = 0; part < vectors; ++part, values += lane_count * width) {
    detail::for_each_vector(width, [&](Index j) {
      detail::Vectors block;
      for (Index k = 0; k < lane_count; ++k) block[k] = simd::load(values + k * width + j);
      if (long_rows) {
        for (Index k = 0; k < lane_count; ++k) __builtin_prefetch(values + k * width + j + 64);
      } else {
        for (Index k = 0; k < lane_count * lane_count; k += 8) __builtin_prefetch(next_run + k);
        next_run += lane_count * std::min(lane_count, width - j);
      }
      detail::transpose(block);
      for (Index k = 0; k < lane_count; ++k) {
        if (k < width) packs[j + k].part(part) = block[k];
      }
    });
  }
}

// Writes the run from row `first` on. It may also write over the start of the rows after it.
template <Index vectors>
void store_rows(const simd::Pack<vectors>* packs, BatchSpan rows, Index first) {
  using simd::lane_count;
  constexpr Index size = vectors * lane_count;
  const Index width = rows.cols();
  double* values = rows.data() + first * width;
  if (!detail::vectors_fit(width, size, rows.rows() - first)) {
    for (Index lane = 0; lane < std::min(size, rows.rows() - first); ++lane) {
      for (Index j = 0; j < width; ++j) values[lane * width + j] = packs[j].get(lane);
    }
    return;
  }
  for (Index part = 0; part < vectors; ++part, values += lane_count * width) {
    detail::for_each_vector(width, [&](Index j) {
      detail::Vectors block;
      for (Index k = 0; k < lane_count; ++k)
        block[k] = packs[std::min(j + k, width - 1)].part(part);
      detail::transpose(block);
      for (Index k = 0; k < lane_count; ++k) simd::store(block[k], values + k * width + j);
    });
  }
}

// sum += sum_i c_i row_i, over runs that lie end to end.
template <Index vectors>
void add_rows(const simd::Pack<vectors>* packs, const simd::Pack<vectors>* c, Index runs,
              VectorSpan sum) {
  using simd::lane_count;
  const Index width = sum.size();
  for (Index j = 0; j < width; j += lane_count) {
    detail::Vectors block;
    block.fill(simd::all(0));
    for (Index run = 0; run < runs; ++run) {
      for (Index k = 0; k < lane_count; ++k) {
        const auto& column = packs[run * width + std::min(j + k, width - 1)];
        for (Index part = 0; part < vectors; ++part) {
          block[k] = simd::hn::MulAdd(c[run].part(part), column.part(part), block[k]);
        }
      }
    }
    detail::transpose(block);
    for (Index k = 1; k < lane_count; ++k) block[0] += block[k];
    if (j + lane_count <= width) {
      simd::store(simd::load(&sum[j]) + block[0], &sum[j]);
    } else {
      std::array<double, lane_count> totals;
      simd::store(block[0], totals.data());
      for (Index k = 0; j + k < width; ++k) sum[j + k] += totals[k];
    }
  }
}

}  // namespace mf::lanes
