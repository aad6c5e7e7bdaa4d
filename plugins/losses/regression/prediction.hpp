// Predictions from a saved fit, and scores on held-out rows.
#pragma once

#include "likelihood.hpp"
#include "manifork/export/predictor.hpp"

namespace regression {

inline Likelihood likelihood_of(const mf::Context& context, const mf::Shape& row) {
  return {context.text("family") == "logistic", context.flag("intercept"), row.size() - 1};
}

class Predictor {
 public:
  Predictor(const mf::Context& context, const mf::Request& request)
      : likelihood_(likelihood_of(context, request.row)),
        beta_(mf::flatten(request.model.rows("point", 1, likelihood_.size()))),
        noise_variance_(request.model.number("noise_variance")) {
    if (request.model.has("covariance")) {
      covariance_ = request.model.rows("covariance", beta_.size(), beta_.size());
    }
  }

  std::vector<mf::Column> columns() const {
    std::vector<mf::Column> columns{{likelihood_.logistic ? "probability" : "mean"}};
    if (covariance_.size() == 0) return columns;
    columns.push_back({"latent_variance"});
    if (!likelihood_.logistic) columns.push_back({"variance"});
    return columns;
  }

  mf::Batch predict(const mf::Block& block) const {
    const Matrix x = likelihood_.design(block.values);
    mf::Batch output(x.rows(), std::ssize(columns()));
    output.col(0) = likelihood_.means(x, beta_);
    if (output.cols() > 1) {
      output.col(1) = mf::times(x, covariance_).cwiseProduct(x).rowwise().sum().cwiseMax(0);
    }
    if (output.cols() > 2) output.col(2) = output.col(1).array() + noise_variance_;
    return output;
  }

 private:
  Likelihood likelihood_;
  Vector beta_;
  double noise_variance_;
  Matrix covariance_;
};

// The baseline predicts the training rows' mean target.
inline void score(const mf::Context& context, Likelihood likelihood, const mf::Rows& test,
                  VectorView beta, double mean_target) {
  likelihood.noise_variance = 1;
  const double loss = likelihood.evaluate(test, beta).value / test.total_weight();
  const Vector sums = test.sum(3, [&](const mf::Block& block, mf::VectorSpan total) {
    const Eigen::ArrayXd w = block.weight_vector().array() / test.total_weight();
    const Eigen::ArrayXd y = block.values.col(likelihood.features);
    const Eigen::ArrayXd eta = Likelihood::predictors(likelihood.design(block.values), beta);
    total += Eigen::Vector3d((w * (y - mean_target).square()).sum(), (w * y).sum(),
                             (w * (eta > 0).select(y, 1 - y)).sum());
  });
  if (!likelihood.logistic) {
    context.report("test_rmse", std::sqrt(2 * loss));
    context.report("baseline_rmse", std::sqrt(sums[0]));
    return;
  }
  const double p = std::clamp(mean_target, mf::epsilon, 1 - mf::epsilon);
  context.report("test_log_loss", loss);
  context.report("baseline_log_loss", -sums[1] * std::log(p) - (1 - sums[1]) * std::log1p(-p));
  context.report("test_accuracy", sums[2]);
}

}  // namespace regression
