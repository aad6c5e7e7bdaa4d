// Synthetic regression data.
#pragma once

#include <cmath>

#include "manifork/export/generator.hpp"

namespace regression {

class Generator {
 public:
  static constexpr const char* table = MF_GENERATOR ":regression";

  explicit Generator(const mf::Context& context)
      : features_(context.integer("features")),
        logistic_(context.text("family") == "logistic"),
        correlation_(context.number("correlation")),
        noise_sd_(context.number("noise_sd")),
        scales_(features_),
        beta_(mf::Random(context.seed()).normal(features_ + 1)) {
    const auto count = static_cast<double>(features_);
    beta_[0] /= 2;
    for (mf::Index k = 0; k < features_; ++k) {
      const double place = features_ > 1 ? static_cast<double>(k) / (count - 1) - 0.5 : 0;
      scales_[k] = std::pow(context.number("scale_ratio"), place);
      beta_[k + 1] *= 1.5 / (std::sqrt(count) * scales_[k]);
    }
    context.report("point", beta_);
  }

  mf::Shape row_shape() const { return mf::Shape(features_ + 1); }

  void generate(mf::Random& random, mf::Index /*first*/, mf::BatchSpan rows) const {
    random.fill_normal(rows.data(), rows.size());
    const mf::Vector coins = random.uniform(rows.rows());
    const double fresh = std::sqrt(1 - correlation_ * correlation_);
    for (mf::Index i = 0; i < rows.rows(); ++i) {
      double* row = &rows(i, 0);
      double eta = beta_[0];
      double standard = row[0];
      for (mf::Index k = 0; k < features_; ++k) {
        if (k > 0) standard = correlation_ * standard + fresh * row[k];
        row[k] = scales_[k] * standard;
        eta += beta_[k + 1] * row[k];
      }
      row[features_] = logistic_ ? static_cast<double>(coins[i] * (1 + std::exp(-eta)) < 1)
                                 : eta + noise_sd_ * row[features_];
    }
  }

 private:
  mf::Index features_;
  bool logistic_;
  double correlation_;
  double noise_sd_;
  mf::Vector scales_;
  mf::Vector beta_;
};

}  // namespace regression
