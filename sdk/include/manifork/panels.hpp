// Dense matrices in panels of 24 columns, and their products.
//
// A panel's rows lie end to end, so A^T B reads both factors in order and packs neither. Products,
// triangular solves and factorisations all come down to one tile of it, held in registers.
#pragma once

#include <algorithm>
#include <array>

#include "manifork/host.hpp"
#include "manifork/memory.hpp"
#include "manifork/simd.hpp"

namespace mf::panels {

inline constexpr Index panel_width = 24;
using PanelRow = std::array<double, panel_width>;

inline Index panels_for(Index count) { return (count + panel_width - 1) / panel_width; }
inline Index padded(Index count) { return panels_for(count) * panel_width; }

// Rows and columns are both filled up to whole panels, with zeros unless a function says otherwise.
class Panels {
 public:
  // The entries are not set.
  Panels(Index rows, Index columns)
      : rows_(rows), columns_(columns), values_(allocate<double>(padded(rows) * padded(columns))) {}

  Panels(const Panels& other) : Panels(other.rows_, other.columns_) {
    std::copy_n(other.values_.get(), padded(rows_) * padded(columns_), values_.get());
    lower = other.lower;
  }
  Panels(Panels&&) = default;
  Panels& operator=(Panels&&) = default;

  static Panels zero(Index rows, Index columns) {
    Panels matrix(rows, columns);
    std::fill_n(matrix.values_.get(), padded(rows) * padded(columns), 0.0);
    return matrix;
  }

  // entry(i, j) for each entry.
  template <class Entry>
  static Panels of(Index rows, Index columns, Entry entry) {
    Panels matrix(rows, columns);
    parallel_for(matrix.count(), [&](Index p) {
      double* out = matrix.panel(p);
      for (Index i = 0; i < padded(rows); ++i) {
        for (Index j = p * panel_width; j < (p + 1) * panel_width; ++j) {
          *out++ = i < rows && j < columns ? entry(i, j) : 0;
        }
      }
    });
    return matrix;
  }

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Index count() const { return panels_for(columns_); }

  double* panel(Index p) { return values_.get() + p * padded(rows_) * panel_width; }
  const double* panel(Index p) const { return values_.get() + p * padded(rows_) * panel_width; }

  // Where column j starts. Its entries are panel_width apart.
  double* column(Index j) { return panel(j / panel_width) + j % panel_width; }
  const double* column(Index j) const { return panel(j / panel_width) + j % panel_width; }

  double& operator()(Index i, Index j) { return column(j)[i * panel_width]; }
  double operator()(Index i, Index j) const { return column(j)[i * panel_width]; }

  Panels transposed() const {
    Panels result(columns_, rows_);
    for (Index p = 0; p < count(); ++p) {
      for (Index q = 0; q < result.count(); ++q) result.mirror_block(p, q, *this);
    }
    return result;
  }

  // Sets the square block (p, q) to the transpose of the block (q, p) of `source`.
  void mirror_block(Index p, Index q, const Panels& source) {
    const double* from = source.panel(p) + q * panel_width * panel_width;
    double* to = panel(q) + p * panel_width * panel_width;
    for (Index i = 0; i < panel_width; ++i) {
      for (Index j = 0; j < panel_width; ++j) to[i * panel_width + j] = from[j * panel_width + i];
    }
  }

  bool lower = false;  // Whether it is known to be lower triangular, which halves products.

 private:
  Index rows_;
  Index columns_;
  Buffer<double> values_;
};

inline constexpr Index tile_height = simd::lane_count == 8 ? 8 : 4;

// A few rows by three vectors are as many sums as the registers hold beside their operands.
template <Index vectors = 3>
class Tile {
 public:
  static constexpr Index lanes = simd::lane_count;
  static constexpr Index width = vectors * lanes;

  HWY_INLINE Tile() {
    each([&](Index r, Index v) { sums_[r][v] = simd::all(0); });
  }

  HWY_INLINE explicit Tile(const double* corner) {
    each([&](Index r, Index v) { sums_[r][v] = simd::load(corner + offset(r, v)); });
  }

  HWY_INLINE void store(double* corner) const {
    each([&](Index r, Index v) { simd::store(sums_[r][v], corner + offset(r, v)); });
  }

  // Adds sign A^T B over the rows [first, last). `a` and `b` point into row 0 of their panels.
  template <int sign = 1>
  HWY_INLINE void add(const double* a, const double* b, Index first, Index last) {
    using namespace simd;
    for (Index k = first * panel_width; k < last * panel_width; k += panel_width) {
      Lanes row[vectors];
      for (Index v = 0; v < vectors; ++v) row[v] = load(b + k + v * lanes);
      each([&](Index r, Index v) {
        sums_[r][v] = sign > 0 ? hn::MulAdd(all(a[k + r]), row[v], sums_[r][v])
                               : hn::NegMulAdd(all(a[k + r]), row[v], sums_[r][v]);
      });
    }
  }

  // Multiplies by U^-T, for the upper triangle with that corner.
  HWY_INLINE void solve(const double* upper) {
    using namespace simd;
    each([&](Index r, Index v) {
#pragma GCC unroll 8
      for (Index k = 0; k < r; ++k) {
        sums_[r][v] = hn::NegMulAdd(all(upper[k * panel_width + r]), sums_[k][v], sums_[r][v]);
      }
      sums_[r][v] = sums_[r][v] * all(1 / upper[r * panel_width + r]);
    });
  }

 private:
  static constexpr Index offset(Index r, Index v) { return r * panel_width + v * lanes; }

  // Unrolled, or else the sums would live in memory.
  template <class Visit>
  HWY_INLINE static void each(Visit visit) {
#pragma GCC unroll 8
    for (Index r = 0; r < tile_height; ++r) {
#pragma GCC unroll 3
      for (Index v = 0; v < vectors; ++v) visit(r, v);
    }
  }

  simd::Lanes sums_[tile_height][vectors];
};

// Writes the square block A^T B of two panels, summed over the rows [first, last).
HWY_NOINLINE inline void multiply_block(const double* a, const double* b, Index first, Index last,
                                        double* block) {
  for (Index i = 0; i < panel_width; i += tile_height) {
    for (Index j = 0; j < panel_width; j += Tile<>::width) {
      Tile<> tile;
      tile.add(a + i, b + j, first, last);
      tile.store(block + i * panel_width + j);
    }
  }
}

enum class Symmetry { general, symmetric };

// A^T B
inline Panels inner(const Panels& a, const Panels& b, Symmetry symmetry = Symmetry::general) {
  Panels product(a.columns(), b.columns());
  const bool half = symmetry == Symmetry::symmetric;
  parallel_for(b.count(), [&](Index q) {
    for (Index p = 0; p < (half ? q + 1 : a.count()); ++p) {
      const Index first = std::max(a.lower ? p : 0, b.lower ? q : 0) * panel_width;
      multiply_block(a.panel(p), b.panel(q), first, a.rows(),
                     product.panel(q) + p * panel_width * panel_width);
      if (half && p != q) product.mirror_block(q, p, product);
    }
  });
  return product;
}

// Adds the lower triangle of A^T A, row by row, to `packed`.
inline void add_gram(const Panels& a, double* packed) {
  parallel_for(a.count(), [&](Index p) {
    std::array<double, panel_width * panel_width> block;
    for (Index q = 0; q <= p; ++q) {
      multiply_block(a.panel(p), a.panel(q), 0, a.rows(), block.data());
      for (Index r = 0; r < std::min(panel_width, a.columns() - p * panel_width); ++r) {
        const Index i = p * panel_width + r;
        double* row = packed + i * (i + 1) / 2 + q * panel_width;
        const Index length = q < p ? panel_width : r + 1;
        for (Index c = 0; c < length; ++c) row[c] += block[r * panel_width + c];
      }
    }
  });
}

// For each column of a panel, the sum over its first rows of factor(row, entry) * entry.
template <class Factor>
PanelRow column_sums(const double* panel, Index rows, Factor factor) {
  using namespace simd;
  constexpr Index vectors = panel_width / lane_count;
  Lanes sums[vectors];
  std::fill_n(sums, vectors, all(0));
  for (Index k = 0; k < rows; ++k) {
    for (Index v = 0; v < vectors; ++v) {
      const Lanes entry = load(panel + k * panel_width + v * lane_count);
      sums[v] = hn::MulAdd(factor(k, entry), entry, sums[v]);
    }
  }
  PanelRow result;
  for (Index v = 0; v < vectors; ++v) store(sums[v], &result[v * lane_count]);
  return result;
}

inline PanelRow column_dots(const double* panel, Index rows, const double* vector) {
  return column_sums(panel, rows, [&](Index k, auto /*entry*/) { return simd::all(vector[k]); });
}

inline PanelRow column_squares(const double* panel, Index rows) {
  return column_sums(panel, rows, [](Index /*k*/, auto entry) { return entry; });
}

// A^T v
inline Vector inner(const Panels& a, const Vector& v) {
  Vector product(padded(a.columns()));
  for (Index p = 0; p < a.count(); ++p) {
    std::ranges::copy(column_dots(a.panel(p), a.rows(), v.data()), &product[p * panel_width]);
  }
  return product.head(a.columns());
}

}  // namespace mf::panels
