// Turns a C++ class into a loss's tables.
//
// Required:
//   L(const Context&, const Shape& row)
//   const Manifold& space() const
//   Shard prepare(const Rows&) const                      any movable type
//   Evaluation evaluate(const Shard&, VectorView) const   weighted sums over the shard's rows
// Optional:
//   start/1  Index summary_size();  Vector summarise(const Shard&);  Vector start(summary)
#pragma once

#include <utility>

#include "manifork/context.hpp"
#include "manifork/evaluation.hpp"
#include "manifork/export/plugin.hpp"
#include "manifork/rows.hpp"

namespace mf {
namespace detail {

template <class L>
class LossTables {
  using Shard = decltype(std::declval<const L&>().prepare(std::declval<const Rows&>()));

  static const L& loss(const void* self) { return *static_cast<const L*>(self); }
  static const Shard& prepared(const void* shard) { return *static_cast<const Shard*>(shard); }
  static Index size(const void* self) { return loss(self).space().size(); }

  static mf_status create(const mf_context* context, const mf_shape* row, void** self,
                          mf_error* error) {
    return guard(error, [&] { *self = new L(Context(context), Shape(*row)); });
  }

  static const mf_manifold* space(const void* self) { return loss(self).space().handle(); }

  static mf_status prepare(const void* self, const mf_rows* rows, void** shard, mf_error* error) {
    return guard(error, [&] { *shard = new Shard(loss(self).prepare(Rows(rows))); });
  }

  static mf_status evaluate(const void* self, const void* shard, const double* point,
                            mf_evaluation* sums, mf_error* error) {
    return guard(error, [&] {
      loss(self).evaluate(prepared(shard), view(point, size(self))).send(size(self), sums);
    });
  }

  static int64_t summary_size(const void* self) { return loss(self).summary_size(); }

  static mf_status summarise(const void* self, const void* shard, double* summary,
                             mf_error* error) {
    return guard(error, [&] {
      Output{summary, summary_size(self)} << loss(self).summarise(prepared(shard));
    });
  }

  static mf_status start(const void* self, const double* summary, double* point, mf_error* error) {
    return guard(error, [&] {
      Output{point, size(self)} << loss(self).start(view(summary, summary_size(self)));
    });
  }

 public:
  static Tables all() {
    Tables tables;
    tables.add<mf_loss_table, &create, &destroy<L>, &space, &prepare, &destroy<Shard>, &evaluate>(
        MF_LOSS);
    if constexpr (requires { &L::start; }) {
      tables.add<mf_start_table, &summary_size, &summarise, &start>(MF_START);
    }
    return tables;
  }
};

}  // namespace detail

template <class L>
Tables loss() {
  return detail::LossTables<L>::all();
}

}  // namespace mf
