// The exact Gaussian process of one shard's rows.
#pragma once

#include <numbers>

#include "kernel.hpp"
#include "sample.hpp"

namespace gp {

// The blocks on and above the diagonal of K + noise / weights.
inline Panels noisy_covariance(const Hyperparameters& kernel, const Sample& sample) {
  return Covariance(kernel, sample.inputs, sample.inputs)
      .upper_plus(kernel.noise * sample.weights.cwiseInverse());
}

class Expert {
 public:
  // Its covariance takes 4 rows^2 bytes, and its time grows with the cube.
  static constexpr Index most_rows = 20'000;

  // The sample must outlive it.
  Expert(Hyperparameters kernel, const Sample& sample)
      : kernel_(std::move(kernel)),
        sample_(sample),
        factor_(factorise(noisy_covariance(kernel_, sample))),
        whitened_(factor_.whitened(sample.targets)) {}

  // With v = L^-1 k_x, the mean is v . L^-1 y and the variance k(x, x) - |v|^2.
  Prediction predict(const Batch& inputs) const {
    const Covariance cross(kernel_, sample_.inputs, inputs);
    Prediction prediction(inputs.rows());
    const auto work = [&](Index first, Index last, const mf::VectorSpan& /*none*/) {
      Vector panel(padded(sample_.count()) * panel_width);
      for (Index p = first; p < last; ++p) {
        cross.fill(p, panel.data());
        factor_.whiten(panel.data());
        const PanelRow means = column_dots(panel.data(), sample_.count(), whitened_.data());
        const PanelRow explained = column_squares(panel.data(), sample_.count());
        for (Index j = 0, i = p * panel_width; j < panel_width && i < inputs.rows(); ++j, ++i) {
          prediction.mean[i] = means[j];
          prediction.variance[i] =
              std::max(kernel_.variance - explained[j], mf::epsilon * kernel_.variance);
        }
      }
    };
    mf::parallel_sum(panels_for(inputs.rows()), 4, 0, work);
    return prediction;
  }

  double log_likelihood() const {
    const auto n = static_cast<double>(sample_.count());
    return -(n * std::log(2 * std::numbers::pi) + factor_.log_determinant() +
             whitened_.squaredNorm()) /
           2;
  }

  // By the logarithms of the hyperparameters. With a = C^-1 y, d/dC = (a a^T - C^-1) / 2.
  Vector gradient() const {
    const Panels inverse = factor_.inverse();
    const Vector a = factor_.solve(sample_.targets);
    const Vector lengths =
        Covariance(kernel_, sample_.inputs, sample_.inputs).length_gradient(inverse, -a, a) / -2;
    double by_noise = 0;
    for (Index i = 0; i < a.size(); ++i) {
      by_noise += (a[i] * a[i] - inverse(i, i)) * kernel_.noise / (2 * sample_.weights[i]);
    }
    const double by_both = (whitened_.squaredNorm() - static_cast<double>(a.size())) / 2;
    Vector all(lengths.size() + 2);
    all << lengths, by_both - by_noise, by_noise;
    return all;
  }

 private:
  Hyperparameters kernel_;
  const Sample& sample_;
  Cholesky factor_;
  Vector whitened_;
};

}  // namespace gp
