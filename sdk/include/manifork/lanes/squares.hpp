// Small matrices of packs, and their products.
#pragma once

#include <type_traits>
#include <utility>

#include "manifork/diagonalise.hpp"
#include "manifork/lanes/loops.hpp"
#include "manifork/lanes/passes.hpp"

namespace mf::lanes {

inline double identity(Index i, Index j) { return i == j ? 1 : 0; }

// A matrix in someone else's memory. It is passed by value: a store of a pack may alias anything,
// so that sizes behind a reference would be read again after each.
template <class Real, class Down, class Across>
struct View {
  Real* values;
  Down down;
  Across across;

  Real& operator()(Index i, Index j) const { return values[i * down + j * across]; }
  View view() const { return *this; }
};

template <class Real, class Down, class Across>
View(Real*, Down, Across) -> View<Real, Down, Across>;

// Of a row-major array.
template <class Real, class Size>
View<Real, Size, Fixed<1>> entries(Real* values, Size columns) {
  return {values, columns, {}};
}

template <class Entries>
auto transposed(const Entries& a) {
  const auto view = a.view();
  return View{view.values, view.across, view.down};
}

template <class Side>
class Square {
 public:
  // With any entries.
  explicit Square(Side n) : n_(n), packs_(n * n) {}

  template <class Entry>
  Square(Side n, const Entry& entry) : Square(n) {
    assign(entry);
  }

  template <class Entry>
  [[gnu::flatten]] void assign(const Entry& entry) {
    for_each_entry(n_, [&entry, own = view()](Index i, Index j) { own(i, j) = entry(i, j); });
  }

  Side side() const { return n_; }
  Pack* data() { return packs_.data(); }
  auto view() { return entries(packs_.data(), n_); }
  auto view() const { return entries(packs_.data(), n_); }
  Pack& operator()(Index i, Index j) { return packs_.data()[i * n_ + j]; }
  const Pack& operator()(Index i, Index j) const { return packs_.data()[i * n_ + j]; }

  [[gnu::flatten]] Pack squared_norm() const {
    Pack sum(0);
    for_each_entry(n_, [&](Index i, Index j) { sum += (*this)(i, j) * (*this)(i, j); });
    return sum;
  }

  // Of a symmetric matrix, from its lower triangle.
  Pack symmetric_squared_norm() const {
    Pack diagonal(0);
    Pack below(0);
    for_each_lower(n_, [&](Index i, Index j) {
      (i == j ? diagonal : below) += (*this)(i, j) * (*this)(i, j);
    });
    return diagonal + 2 * below;
  }

  Pack trace() const {
    Pack sum(0);
    repeat(n_, [&](Index i) { sum += (*this)(i, i); });
    return sum;
  }

 private:
  struct InPlace : std::array<Pack, [] {
    if constexpr (is_fixed<Side>) return Side::value * Side::value;
    return Index{1};
  }()> {
    explicit InPlace(Index /*count*/) {}
  };

  Side n_;
  std::conditional_t<is_fixed<Side>, InPlace, Scratch> packs_;
};

enum class Part { whole, lower };

namespace detail {

// How many rows or columns of a product are summed at once, in registers.
template <class Size>
inline constexpr Index block_side = 2;

template <Index n>
inline constexpr Index block_side<Fixed<n>> = n % 3 == 0 ? 3 : std::min<Index>(n, 2);

template <Part part, class Rows, class Columns, class Depth, class A, class B, class Put>
[[gnu::flatten]] void multiply_views(Rows rows, Columns columns, Depth depth, A a, B b, Put put) {
  constexpr Fixed<block_side<Rows>> high;
  constexpr Fixed<block_side<Columns>> wide;
  // A block that would stick out repeats the last row or column.
  const auto within = []<class Size>(Index k, Size size) {
    return is_fixed<Size> && size % block_side<Size> == 0 ? k : std::min<Index>(k, size - 1);
  };
  for (Index top = 0; top < rows; top += high) {
    const Index end = part == Part::lower ? std::min<Index>(top + high, columns) : Index{columns};
    for (Index left = 0; left < end; left += wide) {
      std::array<std::array<Pack, wide>, high> sums;
      const auto each_sum = [&](auto visit) {
        repeat(high, [&](Index s) { repeat(wide, [&](Index t) { visit(s, t); }); });
      };
      each_sum([&](Index s, Index t) { sums[s][t] = 0; });
      repeat(depth, [&](Index k) {
        each_sum([&](Index s, Index t) {
          sums[s][t] = mul_add(Pack(a(within(top + s, rows), k)),
                               Pack(b(k, within(left + t, columns))), sums[s][t]);
        });
      });
      each_sum([&](Index s, Index t) {
        const Index i = top + s;
        const Index j = left + t;
        if (i < rows && j < columns && (part == Part::whole || j <= i)) put(i, j, sums[s][t]);
      });
    }
  }
}

}  // namespace detail

// Calls put(i, j, sum over k < depth of a(i, k) b(k, j)) for the entries of that part.
template <Part part = Part::whole, class Rows, class Columns, class Depth, class A, class B,
          class Put>
void multiply(Rows rows, Columns columns, Depth depth, const A& a, const B& b, Put put) {
  detail::multiply_views<part>(rows, columns, depth, a.view(), b.view(), put);
}

// What `put` most often is.
template <class Out>
auto into(Out out) {
  return [out](Index i, Index j, const Pack& sum) { out(i, j) = sum; };
}

template <class Out>
auto onto(Out out) {
  return [out](Index i, Index j, const Pack& sum) { out(i, j) += sum; };
}

template <class Side, class A, class B>
Square<Side> product(Side n, const A& a, const B& b) {
  Square<Side> result(n);
  multiply(n, n, n, a, b, into(result.view()));
  return result;
}

// An n x n product that is known to be symmetric.
template <class Side, class Depth, class A, class B>
Square<Side> symmetric_product(Side n, Depth depth, const A& a, const B& b) {
  Square<Side> result(n);
  multiply<Part::lower>(n, n, depth, a, b,
                        [out = result.view()](Index i, Index j, const Pack& sum) {
                          out(i, j) = sum;
                          out(j, i) = sum;
                        });
  return result;
}

// A symmetric matrix as vectors^T diag(values) vectors. The values are in no order.
template <class Side>
class Spectra {
 public:
  explicit Spectra(Square<Side>&& symmetric)
      : vectors(std::move(symmetric)), values_(2 * vectors.side()) {
    diagonalise_in_place();
  }

  Pack* values() { return values_.data(); }

  // The matrix function that has the present values.
  Square<Side> assemble() {
    const Side n = vectors.side();
    const Square<Side> scaled(
        n, [v = vectors.view(), d = values()](Index k, Index j) { return d[k] * v(k, j); });
    return symmetric_product(n, n, transposed(scaled), vectors);
  }

  Square<Side> vectors;

 private:
  [[gnu::flatten]] void diagonalise_in_place() {
    diagonalise(vectors.side(), vectors.data(), values(), values() + Index{vectors.side()});
  }

  Scratch values_;
};

}  // namespace mf::lanes
