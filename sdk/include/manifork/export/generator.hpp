// Turns a C++ class into a generator's table.
//
//   static constexpr const char* table = MF_GENERATOR ":its_name";
//   explicit G(const Context&)        reports the true parameters through the context
//   Shape row_shape() const
//   void generate(Random&, Index first, BatchSpan rows) const
#pragma once

#include "manifork/abi/generator.h"
#include "manifork/context.hpp"
#include "manifork/export/plugin.hpp"

namespace mf {
namespace detail {

template <class G>
struct GeneratorTable {
  static mf_status create(const mf_context* context, mf_shape* row, void** self, mf_error* error) {
    return guard(error, [&] {
      auto* generator = new G(Context(context));
      *row = generator->row_shape();
      *self = generator;
    });
  }

  static mf_status generate(const void* self, uint64_t seed, int64_t first, int64_t count,
                            double* rows, mf_error* error) {
    const auto& generator = *static_cast<const G*>(self);
    return guard(error, [&] {
      Random random(seed);
      generator.generate(random, first, BatchSpan(rows, count, generator.row_shape().size()));
    });
  }
};

}  // namespace detail

template <class G>
Tables generator() {
  using Table = detail::GeneratorTable<G>;
  Tables tables;
  tables.add<mf_generator_table, &Table::create, &detail::destroy<G>, &Table::generate>(G::table);
  return tables;
}

}  // namespace mf
