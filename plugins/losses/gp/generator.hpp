// Synthetic regression data: f(x) = sum_k a_k cos(w_k . x + b_k), with the frequencies w_k drawn
// from the kernel's spectral density.
#pragma once

#include <numbers>

#include "kernel.hpp"
#include "manifork/export/generator.hpp"

namespace gp {

class Generator {
 public:
  static constexpr const char* table = MF_GENERATOR ":gaussian_process";

  explicit Generator(const mf::Context& context)
      : frequencies_(context.integer("dim"), features),
        noise_(std::sqrt(context.number("noise_variance"))) {
    mf::Random random(context.seed());
    random.fill_normal(frequencies_.data(), frequencies_.size());
    frequencies_ /= turn * context.number("length_scale");
    // A Matérn kernel's spectrum is Student's t with 3 or 5 degrees of freedom.
    const Family family = family_named(context.text("kernel"));
    const Index freedom = family == Family::matern32 ? 3 : 5;
    for (Index k = 0; k < features && family != Family::rbf; ++k) {
      frequencies_.col(k) *=
          std::sqrt(static_cast<double>(freedom)) / random.normal(freedom).norm();
    }
    phases_ = random.uniform(features);
    amplitudes_ = random.normal(features) * std::sqrt(2 * context.number("variance") / features);
    for (const char* name : {"length_scale", "variance", "noise_variance"}) {
      context.report(name, context.number(name));
    }
  }

  mf::Shape row_shape() const { return mf::Shape(frequencies_.rows() + 1); }

  void generate(mf::Random& random, Index /*first*/, mf::BatchSpan rows) const {
    const Index inputs = frequencies_.rows();
    const Vector places = random.uniform(rows.rows() * inputs);
    const Vector errors = random.normal(rows.rows());
    for (Index i = 0; i < rows.rows(); ++i) {
      std::copy_n(&places[i * inputs], inputs, &rows(i, 0));
      rows(i, inputs) = function(&rows(i, 0)) + noise_ * errors[i];
    }
  }

 private:
  static constexpr Index features = 512;
  static constexpr double turn = 2 * std::numbers::pi;

  double function(const double* input) const {
    using namespace mf::simd;
    Lanes sum = all(0);
    for (Index k = 0; k < features; k += lane_count) {
      Lanes turns = load(&phases_[k]);
      for (Index j = 0; j < frequencies_.rows(); ++j) {
        turns = hn::MulAdd(load(&frequencies_(j, k)), all(input[j]), turns);
      }
      const Lanes wave = hn::Cos(tag, (turns - hn::Round(turns)) * all(turn));
      sum = hn::MulAdd(load(&amplitudes_[k]), wave, sum);
    }
    return total(sum);
  }

  Batch frequencies_;  // In turns, as the phases are. A column for each feature.
  Vector phases_;
  Vector amplitudes_;
  double noise_;
};

}  // namespace gp
