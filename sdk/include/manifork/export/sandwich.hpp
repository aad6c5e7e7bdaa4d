// Turns a loss's class into its table of second-order sums. The rules are in abi/sandwich.h.
//
//   Sandwich sandwich(const Shard&, const Frame&, Index all_rows) const
//   double likelihood_scale() const      optional
#pragma once

#include "manifork/export/loss.hpp"
#include "manifork/sandwich.hpp"

namespace mf {
namespace detail {

template <class L>
struct SandwichTable {
  static mf_status sums(const void* self, const void* shard, const mf_frame* raw, int64_t all_rows,
                        mf_sandwich* out, mf_error* error) {
    return guard(error, [&] {
      const L& loss = *static_cast<const L*>(self);
      const Index size = loss.space().size();
      const Index side = loss.space().dimension();
      const Frame frame{view(raw->point, size), BatchView(raw->basis, side, size),
                        BatchView(raw->dual, side, size)};
      const Sandwich own = loss.sandwich(*static_cast<const ShardOf<L>*>(shard), frame, all_rows);
      Output{out->hessian, side * side} << flatten(own.hessian);
      Output{out->outer, side * side} << flatten(own.outer);
      out->squared_weight = own.squared_weight;
    });
  }

  static double likelihood_scale([[maybe_unused]] const void* self) {
    if constexpr (requires { &L::likelihood_scale; }) {
      return static_cast<const L*>(self)->likelihood_scale();
    }
    return 0;
  }
};

}  // namespace detail

template <class L>
Tables sandwich() {
  using T = detail::SandwichTable<L>;
  Tables tables;
  tables.add<mf_sandwich_table, &T::sums, &T::likelihood_scale>(MF_SANDWICH);
  return tables;
}

}  // namespace mf
