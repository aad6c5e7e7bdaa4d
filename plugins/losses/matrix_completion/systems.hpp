// Small symmetric systems, solved side by side with one in each vector lane. A single one would
// spend its time waiting for each pivot.
#pragma once

#include <array>

#include "item_table.hpp"

namespace completion {

template <class Real>
class Systems {
 public:
  static constexpr Index lanes = ItemTable<Real>::lanes;

  // There are `width` unknowns, and `stride` is a greater multiple of the lanes.
  Systems(Index width, Index stride)
      : width_(width),
        stride_(stride),
        given_(zeros(width * stride * lanes)),
        rows_(zeros(width * (stride + together) * lanes)),
        ridges_(zeros(width * lanes)),
        inverses_(zeros(width * lanes)),
        scaled_(zeros(stride * lanes)),
        solutions_(zeros(lanes * stride)) {}

  // Where a system's vector of entries from (row, column) on goes. Those that reach the diagonal or
  // lie beyond are needed, and the right side is the column `width`.
  Real* entries(Index system, Index row, Index column) {
    return &given_[(row * stride_ + column) * lanes + system * lanes];
  }

  // What is added to the diagonal.
  Real& ridge(Index system, Index row) { return ridges_[row * lanes + system]; }

  // `width` numbers and then zeros.
  Real* solution(Index system) const { return &solutions_[system * stride_]; }

  void solve() {
    for (Index i = 0; i < width_; ++i) {
      for (Index j = i / lanes * lanes; j < stride_; j += lanes) {
        transpose(entries(0, i, j), entry(i, j), lanes);
      }
      eliminate(i);
    }
    Real* x = scaled_.get();
    for (Index i = width_ - 1; i >= 0; --i) {
      Lanes rest = load(entry(i, width_));
      for (Index j = width_ - 1; j > i; --j) {
        rest = hn::NegMulAdd(load(entry(i, j)), load(x + j * lanes), rest);
      }
      hn::Store(rest * load(&inverses_[i * lanes]), tag, x + i * lanes);
    }
    for (Index j = 0; j < stride_; j += lanes) transpose(x + j * lanes, &solutions_[j], stride_);
  }

 private:
  static constexpr hn::ScalableTag<Real> tag{};
  static constexpr Index together = 4;  // Columns in registers at once.

  using Lanes = hn::Vec<decltype(tag)>;

  static Lanes load(const Real* values) { return hn::Load(tag, values); }

  static mf::Buffer<Real> zeros(Index count) {
    mf::Buffer<Real> values = mf::allocate<Real>(count);
    std::fill_n(values.get(), count, Real{0});
    return values;
  }

  Real* entry(Index i, Index j) const { return &rows_[(i * (stride_ + together) + j) * lanes]; }

  // Of a square of vectors that lie end to end, into vectors that lie `step` apart.
  HWY_INLINE static void transpose(const Real* from, Real* to, Index step) {
    std::array<Lanes, lanes> rows;
#pragma GCC unroll 16
    for (Index i = 0; i < lanes; ++i) rows[i] = load(from + i * lanes);
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
    for (Index sorted = 1; sorted < lanes; sorted *= 2) {
      std::array<Lanes, lanes> next;
#pragma GCC unroll 8
      for (Index i = 0; i < lanes / 2; ++i) {
        next[i] = hn::ConcatEven(tag, rows[2 * i + 1], rows[2 * i]);
        next[lanes / 2 + i] = hn::ConcatOdd(tag, rows[2 * i + 1], rows[2 * i]);
      }
      rows = next;
    }
#endif
#pragma GCC unroll 16
    for (Index i = 0; i < lanes; ++i) hn::Store(rows[i], tag, to + i * step);
  }

  // Takes the rows above out of row i. A pivot that rounding may account for belongs to a direction
  // that the ratings say nothing of, and that coordinate is set to zero.
  void eliminate(Index i) {
    const Lanes negligible =
        hn::Abs(load(entry(i, i))) * hn::Set(tag, 1000 * std::numeric_limits<Real>::epsilon());
    for (Index k = 0; k < i; ++k) {
      hn::Store(load(entry(k, i)) * load(&inverses_[k * lanes]), tag, &scaled_[k * lanes]);
    }
    const Index step = (stride_ + together) * lanes;
    for (Index j = i; j <= width_; j += together) {
      std::array<Lanes, together> rest;
      Real* own = entry(i, j);
      for (Index c = 0; c < together; ++c) rest[c] = load(own + c * lanes);
      const Real* factor = scaled_.get();
      for (const Real* above = entry(0, j); above != own; above += step, factor += lanes) {
        for (Index c = 0; c < together; ++c) {
          rest[c] = hn::NegMulAdd(load(factor), load(above + c * lanes), rest[c]);
        }
      }
      for (Index c = 0; c < together; ++c) hn::Store(rest[c], tag, own + c * lanes);
    }
    const Lanes pivot = load(entry(i, i)) + load(&ridges_[i * lanes]);
    hn::Store(hn::IfThenElseZero(pivot > negligible, hn::Set(tag, 1) / pivot), tag,
              &inverses_[i * lanes]);
  }

  Index width_;
  Index stride_;
  mf::Buffer<Real> given_;
  // In these four each number is a vector, with a lane for each system.
  mf::Buffer<Real> rows_;
  mf::Buffer<Real> ridges_;
  mf::Buffer<Real> inverses_;  // Of the pivots.
  mf::Buffer<Real> scaled_;    // A column over the pivots, and at last the solution.
  mf::Buffer<Real> solutions_;
};

}  // namespace completion
