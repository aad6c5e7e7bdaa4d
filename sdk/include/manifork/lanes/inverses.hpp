// Inverses of small matrices of packs.
#pragma once

#include "manifork/lanes/squares.hpp"

namespace mf::lanes {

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

}  // namespace mf::lanes
