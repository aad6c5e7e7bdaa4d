// Small matrices of packs. A size is an Index, or Fixed<n> where loops should be unrolled.
#pragma once

#include <type_traits>
#include <utility>

#include "manifork/diagonalise.hpp"
#include "manifork/lanes/passes.hpp"

namespace mf::lanes {

template <Index n>
using Fixed = std::integral_constant<Index, n>;

template <class Size>
inline constexpr bool is_fixed = !std::is_same_v<Size, Index>;

// Returns work(size), with a fixed size if it is one of those listed.
template <Index first, Index... others, class Work>
auto with_size(Index size, Work work) {
  if (size == first) return work(Fixed<first>());
  if constexpr (sizeof...(others) > 0) {
    return with_size<others...>(size, work);
  } else {
    return work(size);
  }
}

namespace detail {

template <class Visit, Index... indices>
void visit_each(Visit& visit, std::integer_sequence<Index, indices...> /*all*/) {
  (visit(indices), ...);
}

// How many rows or columns of a product are summed at once, in registers.
template <class Size>
inline constexpr Index block_side = 2;

template <Index n>
inline constexpr Index block_side<Fixed<n>> = n % 3 == 0 ? 3 : std::min<Index>(n, 2);

}  // namespace detail

template <class Size, class Visit>
void repeat(Size n, Visit visit) {
  if constexpr (is_fixed<Size>) {
    // Not a loop, which g++ unrolls too late to keep arrays in registers.
    detail::visit_each(visit, std::make_integer_sequence<Index, Size::value>());
  } else {
    for (Index i = 0; i < n; ++i) visit(i);
  }
}

template <class Side, class Visit>
void for_each_entry(Side n, Visit visit) {
  repeat(n, [&](Index i) { repeat(n, [&](Index j) { visit(i, j); }); });
}

// For the indices up to `last`, which is below n.
template <class Size, class Visit>
void repeat_through(Size n, Index last, Visit visit) {
  if constexpr (is_fixed<Size>) {
    repeat(n, [&](Index j) { j <= last ? visit(j) : void(); });
  } else {
    repeat(last + 1, visit);
  }
}

// On and below the diagonal.
template <class Side, class Visit>
void for_each_lower(Side n, Visit visit) {
  repeat(n, [&](Index i) { repeat_through(n, i, [&](Index j) { visit(i, j); }); });
}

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

// Gauss and Jordan's elimination, in place. It exchanges no rows, so the symmetric part of the
// matrix should be positive definite.
template <class Side>
[[gnu::flatten]] void invert(Square<Side>& square) {
  const Side n = square.side();
  const auto a = square.view();
  repeat(n, [&](Index k) {
    const Pack inverse = 1 / a(k, k);
    a(k, k) = 1;
    repeat(n, [&](Index j) { a(k, j) = a(k, j) * inverse; });
    repeat(n, [&](Index i) {
      if (i == k) return;
      const Pack factor = -std::exchange(a(i, k), Pack(0));
      repeat(n, [&](Index j) { a(i, j) = mul_add(factor, a(k, j), a(i, j)); });
    });
  });
}

// The same in half the time for a positive definite matrix of even side, on its lower triangle. It
// leaves minus the inverse. Pivots go in pairs, which halves the stores and the divisions.
template <class Side>
void sweep(Square<Side>& square, Square<Side>& scratch) {
  const Side n = square.side();
  const auto a = square.view();
  const auto columns = entries(scratch.data(), Fixed<2>());
  const auto scaled = entries(scratch.data() + (n > 2 ? 2 * n : 0), Fixed<2>());
  repeat(n, [&](Index k) {
    if (k % 2 == 1) return;
    const auto at = [&](Index i, Index j) -> Pack& { return i < j ? a(j, i) : a(i, j); };
    const Pack inverse = 1 / (a(k, k) * a(k + 1, k + 1) - a(k + 1, k) * a(k + 1, k));
    const Pack first = a(k + 1, k + 1) * inverse;
    const Pack mixed = a(k + 1, k) * inverse;
    const Pack second = a(k, k) * inverse;
    const auto other_rows = [&](auto visit) {
      repeat(n, [&](Index i) { i / 2 != k / 2 ? visit(i) : void(); });
    };
    other_rows([&](Index i) {
      columns(i, 0) = at(i, k);
      columns(i, 1) = at(i, k + 1);
      scaled(i, 0) = neg_mul_add(mixed, columns(i, 1), first * columns(i, 0));
      scaled(i, 1) = neg_mul_add(mixed, columns(i, 0), second * columns(i, 1));
    });
    other_rows([&](Index i) {
      const Pack left = scaled(i, 0);
      const Pack right = scaled(i, 1);
      repeat_through(n, i, [&](Index j) {
        if (j / 2 == k / 2) return;
        a(i, j) = neg_mul_add(right, columns(j, 1), neg_mul_add(left, columns(j, 0), a(i, j)));
      });
      at(i, k) = left;
      at(i, k + 1) = right;
    });
    a(k, k) = -first;
    a(k + 1, k) = mixed;
    a(k + 1, k + 1) = -second;
  });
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
