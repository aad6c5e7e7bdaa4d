// The preconditioner: a stand-in for the Hessian of the pooled mean loss.
#pragma once

#include "shard.hpp"

namespace regression {

class Guide {
 public:
  // `gram` is the pooled mean of x x^T, and must outlive it. At `start` every row has that
  // curvature. The prior's precisions are those of one row.
  Guide(const Likelihood& likelihood, const Matrix& gram, Vector prior, Vector start,
        double curvature)
      : likelihood_(likelihood),
        gram_(gram),
        prior_(std::move(prior)),
        rough_(factorise(with_prior(curvature * gram))),
        point_(std::move(start)),
        curvature_(curvature) {}

  // Of the Hessian at the start, which for the linear family holds everywhere.
  const Cholesky& rough() const { return rough_; }

  // For the logistic family, given the leading shard's rows and the pooled rows' mean curvature.
  Vector solve(const mf::Rows& rows, VectorView beta, double curvature, const Vector& tangent) {
    const Index size = beta.size();
    const Index used = std::min(rows.count(), std::max<Index>(200 * size, 20'000));
    // A Hessian stands until eta has moved by about 0.1 in a typical row, and until the passes
    // since have cost about a quarter as much as another would.
    const Vector step = beta - point_;
    if (++passes_ * rows.count() * 120 >= used * size && step.dot(mf::apply(gram_, step)) > 0.01) {
      refresh(rows, beta, curvature, used);
    }
    return curvature_ / curvature * (factor_ ? *factor_ : rough_).solve(tangent);
  }

 private:
  // The shard's Hessian, drawn towards the pooled Gram matrix: far if the shard is small, and
  // always a little, since it may lack a feature altogether.
  void refresh(const mf::Rows& rows, VectorView beta, double curvature, Index used) {
    const Likelihood::Curvature own = likelihood_.curvature(rows, beta, used);
    const double trust =
        0.95 * static_cast<double>(used) / static_cast<double>(used + 10 * beta.size());
    Matrix shape = gram_;
    if (own.total > 0) shape = (1 - trust) * shape + trust / own.total * own.hessian;
    passes_ = 0;
    if (std::optional<Cholesky> factor = try_to_factorise(with_prior(curvature * shape))) {
      factor_ = std::move(factor);
      point_ = beta;
      curvature_ = curvature;
    }
  }

  Matrix with_prior(Matrix hessian) const {
    hessian.diagonal() += prior_;
    return hessian;
  }

  Likelihood likelihood_;
  const Matrix& gram_;
  Vector prior_;
  Cholesky rough_;
  // Of the latest Hessian.
  std::optional<Cholesky> factor_;
  Vector point_;
  double curvature_;
  Index passes_ = 0;
};

}  // namespace regression
