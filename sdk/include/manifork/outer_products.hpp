// Sums of the rows' outer products, which give covariances, Gram matrices and Hessians.
#pragma once

#include "manifork/matrices.hpp"
#include "manifork/panels.hpp"
#include "manifork/rows.hpp"

namespace mf {
namespace detail {

// Adds c z z^T for z = (y - origin, 1), as panels that end at the diagonal.
class OuterSums {
 public:
  static Index size(Index width) { return panel_start(panels::panels_for(width + 1)); }

  // The entry (i, j), for i <= j.
  static Index place(Index i, Index j) { return panel_start(j / across) + i * across + j % across; }

  OuterSums(const Vector& origin, double* sums)
      : origin_(origin.data()),
        width_(origin.size()),
        sums_(sums),
        waiting_(width_ > widest_narrow ? std::clamp<Index>(width_, 64, 256) : 0, width_ + 1) {
    std::fill_n(waiting_.panel(std::max<Index>(waiting_.count() - 1, 0)),
                panels::padded(waiting_.rows()) * across, 0.0);
  }

  // The factors are not negative, and nullptr for ones.
  void add(BatchView rows, const double* factors) {
    if (waiting_.rows() == 0) return add_narrow(rows, factors);
    for (Index i = 0; i < rows.rows(); ++i) {
      const double* row = row_of(rows, i).data();
      pack(row, factors != nullptr ? std::sqrt(factors[i]) : 1);
      if (++filled_ == waiting_.rows()) flush(row + width_);
    }
  }

  // `upcoming` is where the next rows probably are.
  void flush(const double* upcoming = nullptr) {
    const Index count = waiting_.count();
    if (count > 16) {
      parallel_for(count, [&](Index q) { multiply(q, nullptr); });
    } else {
      for (Index q = 0; filled_ > 0 && q < count; ++q) multiply(q, upcoming);
    }
    filled_ = 0;
  }

 private:
  static constexpr Index across = panels::panel_width;
  static constexpr Index lanes = simd::lane_count;
  static constexpr Index widest_narrow = 5;
  static constexpr Index run = 128;  // Of narrow rows.

  static Index panel_start(Index q) { return q * (q + 1) / 2 * across * across; }

  void pack(const double* row, double root) {
    using namespace simd;
    const Index step = panels::padded(waiting_.rows()) * across;
    double* out = waiting_.panel(0) + filled_ * across;
    Index j = 0;
    for (; j + across <= width_; j += across, out += step) {
      for (Index k = 0; k < across; k += lanes) {
        store((load(row + j + k) - load(origin_ + j + k)) * all(root), out + k);
      }
    }
    for (; j + lanes <= width_; j += lanes, out += lanes) {
      store((load(row + j) - load(origin_ + j)) * all(root), out);
    }
    for (Index k = 0; k < lanes - 1; ++k) {
      if (j + k < width_) out[k] = (row[j + k] - origin_[j + k]) * root;
    }
    out[width_ - j] = root;
  }

  // Panel q of the sums. Meanwhile its share of the upcoming rows is fetched.
  HWY_NOINLINE void multiply(Index q, const double* upcoming) {
    const Index columns = std::min(across, width_ + 1 - q * across);
    const Index rows = q * across + columns;
    const Index share = filled_ * columns * panels::tile_height / rows;
    if (upcoming != nullptr) upcoming += filled_ * q * across;
    for (Index i = 0; i < rows; i += panels::tile_height) {
      if (upcoming != nullptr) {
        for (Index k = 0; k < share; k += 8) __builtin_prefetch(upcoming + k, 0, 2);
        upcoming += share;
      }
      for (Index j = std::max<Index>(i - q * across, 0); j < columns; j += 3 * lanes) {
        const Index vectors = (columns - j + lanes - 1) / lanes;
        vectors > 2   ? add_tile<3>(i, q, j)
        : vectors > 1 ? add_tile<2>(i, q, j)
                      : add_tile<1>(i, q, j);
      }
    }
  }

  template <Index vectors>
  HWY_INLINE void add_tile(Index i, Index q, Index j) {
    double* corner = sums_ + panel_start(q) + i * across + j;
    panels::Tile<vectors> tile(corner);
    tile.add(waiting_.column(i), waiting_.panel(q) + j, 0, filled_);
    tile.store(corner);
  }

  // The factors become the last column, and rows that add nothing fill up the last vector.
  template <Index width>
  HWY_INLINE void transpose(const double* y, const double* factors, Index count,
                            double (*columns)[run]) const {
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < width; ++j) columns[j][i] = y[i * width + j];
    }
    for (Index i = 0; i < count; ++i) columns[width][i] = factors != nullptr ? factors[i] : 1;
    for (Index i = count; i % lanes != 0; ++i) {
      for (Index j = 0; j <= width; ++j) columns[j][i] = j < width ? origin_[j] : 0;
    }
  }

  // With vector lanes across rows.
  template <Index width = 1>
  void add_narrow(BatchView rows, const double* factors) {
    using namespace simd;
    if constexpr (width < widest_narrow) {
      if (width != width_) return add_narrow<width + 1>(rows, factors);
    }
    alignas(64) double columns[width + 1][run];
    Lanes sums[width + 1][width + 1];
    for (auto& own : sums) std::fill_n(own, width + 1, all(0));
    for (Index first = 0; first < rows.rows(); first += run) {
      const Index count = std::min(run, rows.rows() - first);
      const double* y = rows.data() + first * width;
      transpose<width>(y, factors != nullptr ? factors + first : nullptr, count, columns);
      for (Index i = 0; i < count; i += lanes) {
        for (Index k = 0; k < width * lanes; k += 8)
          __builtin_prefetch(y + (2 * run + i) * width + k);
        Lanes z[width + 1];
        for (Index j = 0; j < width; ++j) z[j] = load(&columns[j][i]) - all(origin_[j]);
        z[width] = all(1);
        for (Index j = 0; j <= width; ++j) {
          const Lanes weighted = z[j] * load(&columns[width][i]);
          for (Index k = j; k <= width; ++k) sums[j][k] = hn::MulAdd(weighted, z[k], sums[j][k]);
        }
      }
    }
    for (Index j = 0; j <= width; ++j) {
      for (Index k = j; k <= width; ++k) sums_[place(j, k)] += total(sums[j][k]);
    }
  }

  const double* origin_;
  Index width_;
  double* sums_;
  panels::Panels waiting_;  // The rows sqrt(c) z that are yet to be multiplied.
  Index filled_ = 0;
};

}  // namespace detail

// The sum of c z z^T for z = (1, y - origin), over about `wanted` rows y in runs all along the
// shard. factors(block, scratch) returns a block's c: none negative, or nullptr for ones.
template <class Factors>
Matrix outer_products(const Rows& rows, const Vector& origin, Index wanted, Factors factors) {
  using detail::OuterSums;
  const Index width = rows.width();
  const Index run = wanted >= rows.count() ? rows.block_rows() : 16;
  const Index all_runs = (rows.count() - 1) / run + 1;
  const Index runs = std::min(all_runs, (wanted - 1) / run + 1);
  // Each task has a matrix of its own, which must cost little beside its rows.
  const Index grain = std::max(runs / 64, std::max<Index>(16 * width, 2048) / run) + 1;
  const Vector sums = parallel_sum(
      runs, grain, OuterSums::size(width), [&](Index first, Index last, VectorSpan own) {
        OuterSums products(origin, own.data());
        Vector values;
        Vector scratch;
        for (; first < last; ++first) {
          const Index row = first * all_runs / runs * run;
          const Block block = rows.block(row, std::min(run, rows.count() - row), values);
          products.add(block.values, factors(block, scratch));
        }
        products.flush();
      });
  Matrix products(width + 1, width + 1);
  const auto moved = [&](Index k) { return k < width ? k + 1 : 0; };
  for (Index first = 0; first <= width; first += panels::panel_width) {
    for (Index i = 0; i <= width; ++i) {
      for (Index j = std::max(i, first); j <= std::min(width, first + panels::panel_width - 1);
           ++j) {
        products(moved(i), moved(j)) = products(moved(j), moved(i)) = sums[OuterSums::place(i, j)];
      }
    }
  }
  return products;
}

// With the rows' weights as the factors.
inline Matrix outer_products(const Rows& rows, const Vector& origin, Index wanted) {
  return outer_products(rows, origin, wanted,
                        [](const Block& block, Vector& /*scratch*/) { return block.weights; });
}

struct MeanAndCovariance {
  Vector mean;
  Matrix covariance;  // With the total weight as its divisor.
};

// In one pass about one row, so that a large offset costs no digits and a constant column has
// a variance of exactly 0. If that row lies far out, in another about the mean.
inline MeanAndCovariance mean_and_covariance(const Rows& rows) {
  const Index width = rows.width();
  MeanAndCovariance moments{rows.row(rows.heaviest()), {}};
  for (int pass = 0; pass < 2; ++pass) {
    const Matrix products = outer_products(rows, moments.mean, rows.count());
    const Vector shift = products.row(0).tail(width) / products(0, 0);
    moments.mean += shift;
    moments.covariance = products.bottomRightCorner(width, width) / products(0, 0);
    for (Index i = 0; i < width; ++i) moments.covariance.row(i) -= shift[i] * shift;
    if ((shift.array().square() <= 30 * moments.covariance.diagonal().array()).all()) break;
  }
  return moments;
}

}  // namespace mf
