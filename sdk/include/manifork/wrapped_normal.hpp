// A generator for any manifold class M: exp(mean, sd v), where v is a standard normal tangent.
//
// It is named after the plugin, "<name>_normal", and has the options `sd`, `mean` and any that M's
// constructor reads. Besides exp, write and read or read_all, M needs
//   static Shape generated_shape(const Context&)
// and, unless project_tangent turns normal coordinates into a standard normal tangent,
//   auto tangent_sampler(point) const     returns the linear map, Vector(VectorView), that does
#pragma once

#include <functional>

#include "manifork/export/generator.hpp"
#include "manifork/export/manifold.hpp"

namespace mf {

template <class M>
class WrappedNormal {
 public:
  static constexpr const char* table = MF_GENERATOR ":" MF_PLUGIN_NAME "_normal";

  explicit WrappedNormal(const Context& context)
      : space_(context, M::generated_shape(context)),
        info_(space_.info()),
        sd_(context.number("sd")),
        mean_(context.has("mean") ? read(context.numbers("mean")) : draw_mean(context.seed())) {
    if constexpr (requires { space_.tangent_sampler(mean_); }) {
      to_tangent_ = space_.tangent_sampler(mean_);
    } else {
      to_tangent_ = [this](VectorView draws) { return space_.project_tangent(mean_, draws); };
    }
    context.report("point", info_.row, space_.write(mean_).data());
  }

  Shape row_shape() const { return info_.row; }

  void generate(Random& random, Index /*first*/, BatchSpan rows) const {
    const Vector draws = sd_ * random.normal(rows.rows() * info_.size);
    for (Index i = 0; i < rows.rows(); ++i) {
      const Vector tangent = to_tangent_(view(&draws[i * info_.size], info_.size));
      rows.row(i) = space_.write(space_.exp(mean_, tangent));
    }
  }

 private:
  Vector read(const Vector& row) const {
    if (row.size() != info_.row.size()) {
      throw bad_input("expected a mean of ", info_.row.size(), " numbers, found ", row.size());
    }
    if constexpr (requires { &M::read_all; }) {
      Vector point(info_.size);
      space_.read_all(as_batch(VectorView(row)), BatchSpan(point.data(), 1, point.size()));
      return point;
    } else {
      return space_.read(row);
    }
  }

  Vector draw_mean(uint64_t seed) const {
    Random random(seed);
    if constexpr (requires { &M::random_point; }) {
      return space_.random_point(random);
    } else {
      return space_.project(random.normal(info_.size));
    }
  }

  M space_;
  ManifoldInfo info_;
  double sd_;
  Vector mean_;
  std::function<Vector(VectorView)> to_tangent_;
};

// The tables of a manifold and of its wrapped normal generator.
template <class M>
Tables manifold_with_generator() {
  return {manifold<M>(), generator<WrappedNormal<M>>()};
}

}  // namespace mf
