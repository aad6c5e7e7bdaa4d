// Loops over a size that is an Index, or Fixed<n> where they should be unrolled.
//
// Mark a kernel that uses them [[gnu::flatten]], and not always_inline, at which g++ stops
// flattening.
#pragma once

#include <type_traits>
#include <utility>

#include "manifork/arrays.hpp"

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

}  // namespace mf::lanes
