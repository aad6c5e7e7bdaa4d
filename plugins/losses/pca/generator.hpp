// Gaussian rows with a known spectrum.
#pragma once

#include "manifork/export/generator.hpp"

namespace pca {

// A few random reflections hide the axes at a cost that is linear in the dimension.
class DecayingSpectrum {
 public:
  static constexpr const char* table = MF_GENERATOR ":decaying_spectrum";

  explicit DecayingSpectrum(const mf::Context& context)
      : deviations_(context.integer("dim")),
        mirrors_(4, deviations_.size()),
        offset_(context.number("offset")) {
    const double decay = context.number("decay");
    for (mf::Index j = 0; j < deviations_.size(); ++j) deviations_[j] = std::pow(j + 1, -decay / 2);
    mf::Random(context.seed()).fill_normal(mirrors_.data(), mirrors_.size());
    // The first lies where the variance is, so that the leading directions are turned too.
    mirrors_.row(0).array() *= deviations_.array().sqrt().transpose();
    for (auto mirror : mirrors_.rowwise()) mirror.normalize();
    context.report("eigenvalues",
                   deviations_.head(std::min<mf::Index>(100, deviations_.size())).cwiseAbs2());
  }

  mf::Shape row_shape() const { return mf::Shape(deviations_.size()); }

  void generate(mf::Random& random, mf::Index /*first*/, mf::BatchSpan rows) const {
    random.fill_normal(rows.data(), rows.size());
    for (auto row : rows.rowwise()) {
      row.array() *= deviations_.array().transpose();
      for (const auto mirror : mirrors_.rowwise()) row -= 2 * mirror.dot(row) * mirror;
      row.array() += offset_;
    }
  }

 private:
  mf::Vector deviations_;
  mf::Batch mirrors_;
  double offset_;
};

}  // namespace pca
