// A Gaussian process seen through its values at a few inputs z.
//
// With K_zz = L L^T and the features f(x) = L^-1 K_zx, the function is f(x).u plus an independent
// rest of variance k(x, x) - |f(x)|^2, and the coefficients u have the prior N(0, I).
#pragma once

#include "kernel.hpp"
#include "sample.hpp"

namespace gp {

// Pivoted Cholesky: each next point is the candidate that the earlier ones explain least, until
// none has more than `tolerance` of its variance left. So K_zz is never singular.
inline Batch select_points(Hyperparameters kernel, const Batch& candidates, Index most,
                           double tolerance) {
  kernel.variance = 1;
  const Covariance covariance(kernel, candidates, candidates);
  most = std::min(most, candidates.rows());
  Panels features(most, candidates.rows());
  Vector left = Vector::Zero(padded(candidates.rows()));
  left.head(candidates.rows()).setOnes();
  Batch points(most, candidates.cols());
  Vector own(most);
  Index count = 0;
  for (; count < most; ++count) {
    const double largest = left.maxCoeff();
    if (largest <= tolerance) break;
    // Inputs on a grid tie, and rounding must not choose among them.
    Index pivot = 0;
    while (left[pivot] < largest * (1 - 1e-3)) ++pivot;
    points.row(count) = candidates.row(pivot);

    for (Index k = 0; k < count; ++k) own[k] = features(k, pivot);
    const double scale = 1 / std::sqrt(left[pivot]);
    const auto extend = [&](Index first, Index last, const mf::VectorSpan& /*none*/) {
      for (Index p = first; p < last; ++p) {
        double* row = features.panel(p) + count * panel_width;
        covariance.fill(p, pivot, pivot + 1, row);
        const PanelRow known = column_dots(features.panel(p), count, own.data());
        for (Index j = 0; j < panel_width; ++j) {
          row[j] = (row[j] - known[j]) * scale;
          left[p * panel_width + j] -= row[j] * row[j];
        }
      }
    };
    mf::parallel_sum(features.count(), 4000 / (count + 20) + 1, 0, extend);
    left[pivot] = 0;
  }
  return points.topRows(count);
}

class Basis {
 public:
  // Of the prior variance: what rounding still resolves, and so what a final selection may leave.
  static constexpr double resolution = 1e-12;

  // Of the noise: the mean variance of the rest, above which it shows in the predictions.
  static constexpr double tolerable = 0.05;

  // `jitter`, a share of the variance, is for points that were selected under other lengths.
  Basis(Hyperparameters kernel, Batch points, double jitter = 0)
      : kernel_(std::move(kernel)),
        points_(std::move(points)),
        factor_(factorise(
            covariance(points_).upper_plus(Vector::Constant(size(), jitter * kernel_.variance)))) {}

  Index size() const { return points_.rows(); }
  const Hyperparameters& kernel() const { return kernel_; }
  const Batch& points() const { return points_; }
  const Cholesky& factor() const { return factor_; }

  // K_zx diag(factors)
  Covariance covariance(const Batch& inputs, const Vector& factors = {}) const {
    return {kernel_, points_, inputs, factors};
  }

  // A column for each input.
  Panels features(const Batch& inputs, const Vector& factors = {}) const {
    const Covariance cross = covariance(inputs, factors);
    Panels result(size(), inputs.rows());
    mf::parallel_for(result.count(), [&](Index p) {
      cross.fill(p, result.panel(p));
      factor_.whiten(result.panel(p));
    });
    return result;
  }

 private:
  Hyperparameters kernel_;
  Batch points_;
  Cholesky factor_;
};

// The coefficients u have the law N(mean, precision^-1).
struct BasisPosterior {
  Basis basis;
  Vector mean;
  Cholesky precision;

  Prediction predict(const Batch& inputs) const {
    const Covariance cross = basis.covariance(inputs);
    Prediction prediction(inputs.rows());
    mf::parallel_for(panels_for(inputs.rows()), [&](Index p) {
      Vector panel(padded(basis.size()) * panel_width);
      cross.fill(p, panel.data());
      basis.factor().whiten(panel.data());
      const PanelRow means = column_dots(panel.data(), basis.size(), mean.data());
      const PanelRow explained = column_squares(panel.data(), basis.size());
      precision.whiten(panel.data());
      const PanelRow uncertain = column_squares(panel.data(), basis.size());
      for (Index j = 0, i = p * panel_width; j < panel_width && i < inputs.rows(); ++j, ++i) {
        prediction.mean[i] = means[j];
        prediction.variance[i] =
            std::max(basis.kernel().variance - explained[j], 0.0) + uncertain[j];
      }
    });
    return prediction;
  }
};

}  // namespace gp
