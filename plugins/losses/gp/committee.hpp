// What experts say about a set of inputs, in the form that a combiner takes.
#pragma once

#include <atomic>
#include <optional>

#include "basis.hpp"
#include "expert.hpp"
#include "manifork/gaussian.hpp"
#include "manifork/method.hpp"

namespace gp {

// The unknowns are the function's values, each by itself; or, jointly, the coefficients of a basis
// on the inputs, which stand for the same values and have a prior that is not singular.
class Committee {
 public:
  Committee(const mf::Context& context, Hyperparameters kernel, Batch inputs)
      : kernel_(std::move(kernel)), inputs_(std::move(inputs)) {
    if (!context.flag("joint")) return;
    const Index most = context.integer("inducing");
    Batch candidates(std::min(inputs_.rows(), 2 * most), inputs_.cols());
    for (Index i = 0; i < candidates.rows(); ++i) {
      candidates.row(i) = inputs_.row(i * inputs_.rows() / candidates.rows());
    }
    basis_.emplace(kernel_, select_points(kernel_, candidates, most, Basis::resolution));
  }

  // Whether the joint inputs left much unexplained in an expert that this process has asked.
  bool is_sparse() const { return sparse_; }

  mf::Packing form() const {
    return {basis_ ? basis_->size() : inputs_.rows(), basis_.has_value()};
  }

  mf::Gaussian prior() const {
    const Index size = form().side;
    if (basis_) return {Vector::Zero(size), Batch::Identity(size, size), true};
    return {Vector::Zero(size), Batch::Constant(size, 1, kernel_.variance)};
  }

  // Tempering divides the noise by the likelihood's power and the kernel by the prior's.
  mf::Gaussian local(const Sample& sample, const mf::Powers& powers) const {
    Hyperparameters tempered = kernel_;
    tempered.noise /= powers.likelihood;
    tempered.variance /= powers.prior;
    if (basis_) return joint_local(sample, tempered, powers.prior);
    const Prediction own = Expert(tempered, sample).predict(inputs_);
    return {own.mean, own.variance};
  }

  Prediction predict(const mf::Gaussian& combined) const {
    if (!basis_) return {combined.mean, combined.variances()};
    const Cholesky covariance = factorise(Panels::of(
        basis_->size(), basis_->size(), [&](Index i, Index j) { return combined.matrix(i, j); }));
    return BasisPosterior{*basis_, combined.mean, factorise(covariance.inverse())}.predict(inputs_);
  }

 private:
  // Given u, the targets are N(F^T u, R) with R = C - F^T F / b, for the prior's power b. So the
  // precision is b I + F R^-1 F^T, a sum in which nothing cancels.
  mf::Gaussian joint_local(const Sample& sample, const Hyperparameters& tempered, double b) const {
    const Panels features = basis_->features(sample.inputs);
    const Panels explained = inner(features, features, Symmetry::symmetric);
    double missed = 0;
    for (Index i = 0; i < sample.count(); ++i) {
      missed += sample.weights[i] * (kernel_.variance - explained(i, i)) / kernel_.noise;
    }
    if (missed > Basis::tolerable * static_cast<double>(sample.count())) sparse_ = true;

    Panels rest = noisy_covariance(tempered, sample);
    for (Index j = 0; j < sample.count(); ++j) {
      for (Index i = 0; i <= j; ++i) rest(i, j) -= explained(i, j) / b;
    }
    const Cholesky factor = factorise(std::move(rest));
    const Panels half = factor.whitened(features.transposed());
    Panels precision = inner(half, half, Symmetry::symmetric);
    Batch matrix(basis_->size(), basis_->size());
    for (Index i = 0; i < matrix.rows(); ++i) {
      precision(i, i) += b;
      for (Index j = 0; j < matrix.cols(); ++j) matrix(i, j) = precision(i, j);
    }
    return {factorise(std::move(precision)).solve(inner(half, factor.whitened(sample.targets))),
            std::move(matrix), true};
  }

  Hyperparameters kernel_;
  Batch inputs_;
  std::optional<Basis> basis_;
  mutable std::atomic<bool> sparse_ = false;
};

}  // namespace gp
