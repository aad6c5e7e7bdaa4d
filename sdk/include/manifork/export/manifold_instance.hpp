// The types in a manifold class's signatures, and how its tables reach an instance of it.
#pragma once

#include "manifork/abi/manifold_options.h"
#include "manifork/context.hpp"
#include "manifork/export/plugin.hpp"

namespace mf {

struct ManifoldInfo {
  Index size;
  Index dimension;
  double injectivity_radius = infinity;
  Shape row = {};  // How users write a point, if not as a vector of `size` numbers.
  bool rows_are_points = false;
};

// Asks the caller for the coefficients of the points [first, first + count).
struct Weigh {
  mf_weigh_fn function;
  void* user;

  void operator()(Index first, Index count, const double* distances, double* coefficients) const {
    function(user, first, count, distances, coefficients);
  }
};

// How far from the manifold, relative to its size, rounding in a file may leave a point.
inline constexpr double file_rounding = 0.02;

namespace detail {

template <class M>
struct ManifoldInstance {
  template <class... Arguments>
  explicit ManifoldInstance(const Arguments&... arguments)
      : manifold(arguments...), info(manifold.info()) {
    if (info.row.size() == 0) info.row = Shape(info.size);
  }

  Eigen::Map<const Vector> in(const double* values) const { return view(values, info.size); }
  Output out(double* values) const { return {values, info.size}; }

  M manifold;
  ManifoldInfo info;
};

template <class M>
struct ManifoldCalls {
  using Instance = ManifoldInstance<M>;

  // Runs work(manifold, instance) for a caller across the interface.
  template <class Work>
  static mf_status with(const void* self, mf_error* error, Work work) {
    const auto& instance = *static_cast<const Instance*>(self);
    return guard(error, [&] { work(instance.manifold, instance); });
  }

  // Runs work(manifold, instance, index) for each row of a batch.
  template <class Work>
  static mf_status each(const void* self, Index count, mf_error* error, Work work) {
    return with(self, error, [&](const M& m, const Instance& the) {
      for (Index i = 0; i < count; ++i) at_row(i, [&] { work(m, the, i); });
    });
  }

  static double inner_of(const M& m, VectorView point, VectorView u, VectorView v) {
    if constexpr (requires { m.inner(point, u, v); }) {
      return m.inner(point, u, v);
    } else {
      return u.dot(v);
    }
  }
};

}  // namespace detail
}  // namespace mf
