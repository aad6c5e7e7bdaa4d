// Synthetic shards of the sequence model.
#pragma once

#include "manifork/export/generator.hpp"
#include "model.hpp"

namespace sequence {

class Generator {
 public:
  static constexpr const char* table = MF_GENERATOR ":gaussian_sequence";

  explicit Generator(const mf::Context& context)
      : size_(context.number("n") / context.number("rows")),
        theta_(context.number("amplitude") *
               prior_precisions(context.number("beta"), context.integer("coefficients")).rsqrt()) {
    theta_.head(std::min(context.integer("gap"), theta_.size())).setZero();
    context.report("point", theta_);
  }

  mf::Shape row_shape() const { return mf::Shape(1 + theta_.size()); }

  void generate(mf::Random& random, Index /*first*/, mf::BatchSpan rows) const {
    random.fill_normal(rows.data(), rows.size());
    for (auto row : rows.rowwise()) {
      row[0] = size_;
      row.tail(theta_.size()) = theta_.transpose() + row.tail(theta_.size()) / std::sqrt(size_);
    }
  }

 private:
  double size_;
  Vector theta_;
};

}  // namespace sequence
