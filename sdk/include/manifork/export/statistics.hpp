// Turns the methods of a loss into its table of sufficient statistics, for the `sum` strategy.
//
//   Index statistics_size() const
//   void add_statistics(const Shard&, VectorSpan statistics) const
//   Vector conclude(VectorView totals)        the point; it may change the loss
#pragma once

#include "manifork/abi/statistics.h"
#include "manifork/export/loss.hpp"

namespace mf {
namespace detail {

template <class L>
struct StatisticsTable {
  static int64_t size(const void* self) { return static_cast<const L*>(self)->statistics_size(); }

  static mf_status add(const void* self, const void* shard, double* statistics, mf_error* error) {
    return guard(error, [&] {
      static_cast<const L*>(self)->add_statistics(*static_cast<const ShardOf<L>*>(shard),
                                                  VectorSpan(statistics, size(self)));
    });
  }

  static mf_status conclude(const void* self, const double* totals, double* point,
                            mf_error* error) {
    // A strategy holds the loss by a const handle, but the object itself is not const.
    L& loss = *static_cast<L*>(const_cast<void*>(self));
    return guard(error, [&] {
      Output{point, loss.space().size()} << loss.conclude(view(totals, size(self)));
    });
  }
};

}  // namespace detail

template <class L>
Tables statistics() {
  using Table = detail::StatisticsTable<L>;
  Tables tables;
  tables.add<mf_statistics_table, &Table::size, &Table::add, &Table::conclude>(MF_STATISTICS);
  return tables;
}

}  // namespace mf
