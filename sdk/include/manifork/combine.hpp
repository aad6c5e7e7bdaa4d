// The combiners of local posteriors N(mu_j, S_j), with shares w_j and precisions P_j = S_j^-1.
//
// With diagonal matrices, all but the median treat each coordinate by itself. All but the median
// take sums only, and all but the barycentre of full matrices take one.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "manifork/median_posterior.hpp"
#include "manifork/method.hpp"
#include "manifork/optimal_map.hpp"

namespace mf {
namespace detail {

// The totals of a vector and a symmetric matrix from each shard, as the fields of a Gaussian.
inline Gaussian total_of(const Locals& locals, const Packing& form, const Locals::Local& term) {
  const Vector total = locals.sum(form.side + form.size(), [&](Index shard, VectorSpan message) {
    const Gaussian own = term(shard);
    message << own.mean, form.pack(own.matrix);
  });
  return {total.head(form.side), form.unpack(total.tail(form.size()))};
}

// The law of sum_j w_j x_j for independent draws x_j.
inline Gaussian average(const Locals& locals) {
  return total_of(locals, locals.form(), [&](Index shard) {
    const double w = locals.shares()[shard];
    const Gaussian local = locals[shard];
    return Gaussian{w * local.mean, w * w * local.covariance()};
  });
}

// The Wasserstein barycentre of scalars averages their standard deviations.
inline Gaussian diagonal_barycentre(const Locals& locals) {
  Gaussian total = total_of(locals, locals.form(), [&](Index shard) {
    const double w = locals.shares()[shard];
    const Gaussian local = locals[shard];
    return Gaussian{w * local.mean, w * local.covariance().cwiseMax(0).cwiseSqrt()};
  });
  total.matrix = total.matrix.cwiseAbs2();
  return total;
}

// The fixed point of S <- T S T, where T is the mean of the optimal maps from S to the S_j.
inline Gaussian full_barycentre(const Locals& locals) {
  const Packing& form = locals.form();
  std::vector<std::unique_ptr<Matrix>> own(locals.shares().size());
  Gaussian centre = total_of(locals, form, [&](Index shard) {
    const double w = locals.shares()[shard];
    const Gaussian local = locals[shard];
    own[shard] = std::make_unique<Matrix>(local.covariance());
    return Gaussian{w * local.mean, w * *own[shard]};
  });
  constexpr double acceptable = 1e-5;
  double change = infinity;
  for (int step = 0; step < 300 && change > 1e-12; ++step) {
    const OptimalMaps maps(centre.matrix);
    const Matrix next =
        maps.image(form.unpack(locals.sum(form.size(), [&](Index shard, VectorSpan message) {
          message = locals.shares()[shard] * form.pack(maps.core(*own[shard]));
        })));
    const Vector units = next.diagonal().cwiseSqrt().cwiseInverse();
    const double before = std::exchange(
        change, (units.asDiagonal() * (next - centre.matrix) * units.asDiagonal()).norm());
    centre.matrix = next;
    if (change < acceptable && change >= before) break;  // What is left is rounding.
  }
  if (!(change < acceptable)) throw OptimalMaps::singular();
  return centre;
}

// As the fields of a Gaussian: P mu and P.
inline Gaussian information(const Gaussian& law) {
  Matrix precision = law.precision();
  return {apply(precision, law.mean), std::move(precision)};
}

inline Gaussian from_information(const Gaussian& sums) {
  std::optional<Matrix> covariance = invert_positive(sums.matrix);
  if (!covariance) {
    throw bad_input(
        "the combined precision is not positive: the combiner takes out more of the prior than "
        "the tempering left in");
  }
  return {apply(*covariance, sums.mean), std::move(*covariance)};
}

// P = sum_j g_j P_j, with g_j = w_j if `weighted` and else 1.
inline Gaussian product(const Locals& locals, bool weighted) {
  return from_information(total_of(locals, locals.form(), [&](Index shard) {
    const double g = weighted ? locals.shares()[shard] : 1;
    const Gaussian own = information(locals[shard]);
    return Gaussian{g * own.mean, g * own.matrix};
  }));
}

// P = P_0 + sum_j g_j (P_j - P_0). The robust one has g_j = log(P_j / P_0) / 2 for each coordinate.
inline Gaussian committee(const Locals& locals, const Gaussian& prior, bool robust) {
  const Packing form{locals.form().side, locals.form().full && !robust};
  const auto terms = [&](const Gaussian& law) {
    return information(robust && !law.diagonal() ? Gaussian{law.mean, law.variances()} : law);
  };
  const Gaussian base = terms(prior);
  const Gaussian gained = total_of(locals, form, [&](Index shard) {
    const Gaussian own = terms(locals[shard]);
    Gaussian gain{own.mean - base.mean, own.matrix - base.matrix};
    for (Index i = 0; robust && i < form.side; ++i) {
      const double g = std::max(std::log(own.matrix(i, 0) / base.matrix(i, 0)), 0.0) / 2;
      gain.mean[i] *= g;
      gain.matrix(i, 0) *= g;
    }
    return gain;
  });
  Gaussian result = from_information({base.mean + gained.mean, base.matrix + gained.matrix});
  if (locals.form().full && robust) result.matrix = Matrix(flatten(result.matrix).asDiagonal());
  return result;
}

}  // namespace detail

// `prior` is the one before tempering, in the form of the locals. Only the committees read it, and
// without one they take it to be flat.
inline Combined combine(Combiner combiner, const Locals& locals,
                        const std::optional<Gaussian>& prior = std::nullopt) {
  const Vector& shares = locals.shares();
  switch (combiner) {
    case Combiner::average:
      return {detail::average(locals), shares};
    case Combiner::wasserstein:
      return {locals.form().columns() > 1 ? detail::full_barycentre(locals)
                                          : detail::diagonal_barycentre(locals),
              shares};
    case Combiner::poe:
    case Combiner::gpoe:
      return {detail::product(locals, combiner == Combiner::gpoe), shares};
    case Combiner::bcm:
      return {prior ? detail::committee(locals, *prior, false) : detail::product(locals, false),
              shares};
    case Combiner::rbcm:
      if (!prior) throw bad_input("rbcm weighs each shard against the prior, and there is none");
      return {detail::committee(locals, *prior, true), shares};
    default:
      return median_posterior(locals);
  }
}

}  // namespace mf
