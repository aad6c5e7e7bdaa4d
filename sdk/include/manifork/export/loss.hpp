// Turns a C++ class into a loss's tables. Each optional one is built if the class has its methods.
//
// Required:
//   L(const Context&, const Shape& row)
//   const Manifold& space() const
//   Shard prepare(const Rows&) const                      any movable type
//   Evaluation evaluate(const Shard&, VectorView) const   weighted sums over the shard's rows;
//                                                         none if the manifest has no "gradient"
// Optional:
//   start/1       Vector start(summary);  [Index summary_size();  Vector summarise(const Shard&)]
//   completion/1  Index extra_size();  void complete(point, bool pooled, Evaluation& means)
//   guide/1       void observe(point, const Evaluation& pooled)
//                 int32_t precondition(const Shard&, point, VectorSpan tangent)
//   phases/1      any of set_up(const Workshop<Shard>&), tune(const Workshop<Shard>&) and
//                 finish(const Workshop<Shard>&, point, const Evaluation& pooled)
#pragma once

#include <utility>

#include "manifork/context.hpp"
#include "manifork/export/plugin.hpp"
#include "manifork/workshop.hpp"

namespace mf {

template <class L>
using ShardOf = decltype(std::declval<const L&>().prepare(std::declval<const Rows&>()));

namespace detail {

template <class L>
class LossTables {
  using Shard = ShardOf<L>;

  static const L& loss(const void* self) { return *static_cast<const L*>(self); }
  static L& changing(void* self) { return *static_cast<L*>(self); }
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

  static mf_status evaluate([[maybe_unused]] const void* self, [[maybe_unused]] const void* shard,
                            [[maybe_unused]] const double* point,
                            [[maybe_unused]] mf_evaluation* sums, mf_error* error) {
    return guard(error, [&] {
      if constexpr (requires { &L::evaluate; }) {
        loss(self).evaluate(prepared(shard), view(point, size(self))).send(size(self), sums);
      } else {
        throw failure("this loss has no gradient");
      }
    });
  }

  static int64_t summary_size([[maybe_unused]] const void* self) {
    if constexpr (requires { &L::summary_size; }) return loss(self).summary_size();
    return 0;
  }

  static mf_status summarise([[maybe_unused]] const void* self, [[maybe_unused]] const void* shard,
                             [[maybe_unused]] double* summary, mf_error* error) {
    return guard(error, [&] {
      if constexpr (requires { &L::summarise; }) {
        Output{summary, summary_size(self)} << loss(self).summarise(prepared(shard));
      }
    });
  }

  static mf_status start(const void* self, const double* summary, double* point, mf_error* error) {
    return guard(error, [&] {
      Output{point, size(self)} << loss(self).start(view(summary, summary_size(self)));
    });
  }

  static int64_t extra_size(const void* self) { return loss(self).extra_size(); }

  static mf_status complete(const void* self, const double* point, int32_t pooled,
                            mf_evaluation* means, mf_error* error) {
    return guard(error, [&] {
      Evaluation at = Evaluation::copy_of(size(self), *means);
      loss(self).complete(view(point, size(self)), pooled != 0, at);
      at.send(size(self), means);
    });
  }

  static mf_status observe(void* self, const double* point, const mf_evaluation* pooled,
                           mf_error* error) {
    return guard(error, [&] {
      changing(self).observe(view(point, size(self)), Evaluation::copy_of(size(self), *pooled));
    });
  }

  static mf_status precondition(void* self, const void* shard, const double* point, double* tangent,
                                int32_t* applied, mf_error* error) {
    return guard(error, [&] {
      *applied = changing(self).precondition(prepared(shard), view(point, size(self)),
                                             VectorSpan(tangent, size(self)));
    });
  }

  static mf_status set_up([[maybe_unused]] void* self, [[maybe_unused]] const mf_workshop* workshop,
                          mf_error* error) {
    return guard(error, [&] {
      if constexpr (requires { &L::set_up; }) changing(self).set_up(Workshop<Shard>(workshop));
    });
  }

  static mf_status tune([[maybe_unused]] void* self, [[maybe_unused]] const mf_workshop* workshop,
                        mf_error* error) {
    return guard(error, [&] {
      if constexpr (requires { &L::tune; }) changing(self).tune(Workshop<Shard>(workshop));
    });
  }

  static mf_status finish([[maybe_unused]] void* self, [[maybe_unused]] const mf_workshop* workshop,
                          [[maybe_unused]] const double* point,
                          [[maybe_unused]] const mf_evaluation* pooled, mf_error* error) {
    return guard(error, [&] {
      if constexpr (requires { &L::finish; }) {
        changing(self).finish(
            Workshop<Shard>(workshop), view(point, size(self)),
            pooled != nullptr ? Evaluation::copy_of(size(self), *pooled) : Evaluation());
      }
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
    if constexpr (requires { &L::complete; }) {
      tables.add<mf_completion_table, &extra_size, &complete>(MF_COMPLETION);
    }
    if constexpr (requires { &L::observe; }) {
      tables.add<mf_guide_table, &observe, &precondition>(MF_GUIDE);
    }
    // The host uses it only if the manifest offers it.
    tables.add<mf_phases_table, &set_up, &tune, &finish>(MF_PHASES);
    return tables;
  }
};

}  // namespace detail

template <class L>
Tables loss() {
  return detail::LossTables<L>::all();
}

}  // namespace mf
