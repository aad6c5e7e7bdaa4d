// Turns a loss's class into its table of local posteriors. The rules are in abi/posterior.h.
//
// Required:
//   void begin(const Method&)                 throws bad_input to refuse the method; may warn
//   PosteriorForm posterior_form() const      asked after begin
//   Gaussian local_posterior(const Shard&, const Powers&) const
//   Vector accept(const Combined&)            returns the estimate, a point of space()
// Optional:
//   Gaussian prior() const                    without it the prior is flat
//   std::optional<Tempering> given_tempering() const
//   Vector shares() const                     in place of the shards' own
#pragma once

#include "manifork/export/loss.hpp"
#include "manifork/local_posteriors.hpp"
#include "manifork/method.hpp"

namespace mf {

struct PosteriorForm {
  Index size;
  bool full = false;
  bool is_point = false;
  bool has_regularity = false;
};

namespace detail {

template <class L>
struct PosteriorTable {
  static constexpr bool has_prior = requires { &L::prior; };

  static const L& loss(const void* self) { return *static_cast<const L*>(self); }

  static Packing packing(const void* self) {
    const PosteriorForm form = loss(self).posterior_form();
    return {form.size, form.full};
  }

  static int32_t given_tempering([[maybe_unused]] const void* self) {
    if constexpr (requires { &L::given_tempering; }) {
      const std::optional<Tempering> given = loss(self).given_tempering();
      if (given) return static_cast<int32_t>(*given);
    }
    return MF_ANY_TEMPERING;
  }

  static mf_status begin(void* self, const mf_method* method, mf_posterior_form* raw,
                         mf_error* error) {
    return guard(error, [&] {
      static_cast<L*>(self)->begin(Method{static_cast<Tempering>(method->tempering),
                                          static_cast<Combiner>(method->combiner)});
      const PosteriorForm form = loss(self).posterior_form();
      *raw = {form.size, form.full, has_prior, form.has_regularity, form.is_point};
    });
  }

  static mf_status prior([[maybe_unused]] const void* self, [[maybe_unused]] mf_gaussian* raw,
                         mf_error* error) {
    return guard(error, [&] {
      if constexpr (has_prior) loss(self).prior().send(packing(self), raw);
    });
  }

  static mf_status local(const void* self, const void* shard, double likelihood_power,
                         double prior_power, mf_gaussian* raw, mf_error* error) {
    return guard(error, [&] {
      const auto& prepared = *static_cast<const ShardOf<L>*>(shard);
      loss(self)
          .local_posterior(prepared, Powers{likelihood_power, prior_power})
          .send(packing(self), raw);
    });
  }

  static mf_status accept(void* self, const mf_gaussian* raw, int64_t shards, const double* weights,
                          double* point, mf_error* error) {
    return guard(error, [&] {
      const Combined combined{Gaussian::copy_of(packing(self), *raw), view(weights, shards)};
      Output{point, loss(self).space().size()} << static_cast<L*>(self)->accept(combined);
    });
  }

  static mf_status reweigh([[maybe_unused]] const void* self, [[maybe_unused]] int64_t shards,
                           [[maybe_unused]] double* shares, mf_error* error) {
    return guard(error, [&] {
      if constexpr (requires { &L::shares; }) Output{shares, shards} << loss(self).shares();
    });
  }
};

}  // namespace detail

template <class L>
Tables posterior() {
  using T = detail::PosteriorTable<L>;
  Tables tables;
  tables.add<mf_posterior_table, &T::given_tempering, &T::begin, &T::prior, &T::local, &T::accept,
             &T::reweigh>(MF_POSTERIOR);
  return tables;
}

}  // namespace mf
