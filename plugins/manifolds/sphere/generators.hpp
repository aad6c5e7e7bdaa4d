// Synthetic directions.
#pragma once

#include <cmath>

#include "manifork/abi/generator.h"
#include "manifork/context.hpp"

namespace sphere {

inline mf::Vector mean_option(const mf::Context& context) {
  const mf::Index size = context.integer("dim");
  if (!context.has("mean")) return mf::Random(context.seed()).normal(size);
  mf::Vector mean = context.numbers("mean");
  if (mean.size() != size) {
    throw mf::bad_input("expected a mean of dim = ", size, " numbers, found ", mean.size());
  }
  return mean;
}

class ProjectedNormal {
 public:
  static constexpr const char* table = MF_GENERATOR ":projected_normal";

  explicit ProjectedNormal(const mf::Context& context)
      : mean_(mean_option(context)), sd_(context.number("sd")) {
    context.report("point", mean_.normalized());
  }

  mf::Shape row_shape() const { return mf::Shape(mean_.size()); }

  void generate(mf::Random& random, mf::Index /*first*/, mf::BatchSpan rows) const {
    random.fill_normal(rows.data(), rows.size());
    for (auto row : rows.rowwise()) {
      row = mean_.transpose() + sd_ * row;
      row.normalize();
    }
  }

 private:
  mf::Vector mean_;
  double sd_;
};

// Wood's sampler: the cosine to the mean by rejection, then a uniform heading.
class VonMisesFisher {
 public:
  static constexpr const char* table = MF_GENERATOR ":von_mises_fisher";

  explicit VonMisesFisher(const mf::Context& context)
      : mean_(mean_option(context).normalized()),
        kappa_(context.number("kappa")),
        dimension_(static_cast<double>(mean_.size() - 1)),
        b_(dimension_ / (2 * kappa_ + std::hypot(2 * kappa_, dimension_))) {
    if (mean_.isZero()) throw mf::bad_input("expected a mean direction, found the zero vector");
    context.report("point", mean_);
  }

  mf::Shape row_shape() const { return mf::Shape(mean_.size()); }

  void generate(mf::Random& random, mf::Index /*first*/, mf::BatchSpan rows) const {
    for (mf::Index done = 0; done < rows.rows();) {
      const mf::Index first = done;
      const mf::Vector uniforms = random.uniform(rows.rows() - first);
      random.fill_normal(&rows(first, 0), uniforms.size() * rows.cols());
      for (mf::Index i = 0; i < uniforms.size(); ++i) {
        if (propose(rows.row(first + i), uniforms[i])) rows.row(done++) = rows.row(first + i);
      }
    }
  }

 private:
  // Turns a standard normal vector into a draw, or rejects it. Its cosine t to the mean gives the
  // Beta(m/2, m/2) proposal (1 - t) / 2, and its heading is independent of that. The formulas are
  // in the gap 1 - cosine, which keeps its digits at a large kappa.
  bool propose(Eigen::Ref<Eigen::RowVectorXd> row, double uniform) const {
    const double along = row.dot(mean_);
    row -= along * mean_.transpose();
    const double across = row.norm();
    const double z = (1 - along / std::hypot(along, across)) / 2;
    const double gap = 2 * b_ * z / (1 - (1 - b_) * z);
    const double mode_gap = 2 * b_ / (1 + b_);
    const double ratio = (mode_gap + gap - mode_gap * gap) / (mode_gap * (2 - mode_gap));
    if (kappa_ * (mode_gap - gap) + dimension_ * std::log(ratio) < std::log(uniform)) return false;
    row = (1 - gap) * mean_.transpose() + std::sqrt(std::max(gap * (2 - gap), 0.0)) / across * row;
    return true;
  }

  mf::Vector mean_;
  double kappa_;
  double dimension_;
  double b_;
};

}  // namespace sphere
