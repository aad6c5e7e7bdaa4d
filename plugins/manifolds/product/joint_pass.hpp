// One pass over the data for all the factors of a product.
//
// A point's coefficient depends on its distance in every factor. So when a factor asks for the
// coefficients of a run, the next factor's pass over that run begins, and the last asks the caller.
// No log is then computed twice.
#pragma once

#include <exception>

#include "factors.hpp"
#include "manifork/export/manifold.hpp"

namespace product {

class JointPass {
 public:
  JointPass(const std::vector<Factor>& factors, mf::Distance kind, mf::VectorView base,
            mf::BatchView points, const mf::Weigh& weigh, mf::VectorSpan sum)
      : factors_(factors),
        kind_(kind),
        base_(base),
        weigh_(weigh),
        sum_(sum),
        squares_(mf::Vector::Zero(points.rows())),
        coefficients_(points.rows()),
        curvatures_(factors.size(), {0, 0}) {
    for (const Factor& factor : factors) {
      parts_.push_back(columns_of(points, factor.offset, factor.space.size()));
    }
  }

  // The Hessian has a block for each factor.
  mf_curvature run() {
    add(0, 0, squares_.size());
    mf_curvature total{0, mf::infinity};
    double dimension = 0;
    for (size_t k = 0; k < factors_.size(); ++k) {
      const auto share = static_cast<double>(factors_[k].space.dimension());
      dimension += share;
      total.mean += share * curvatures_[k].mean;
      if (!std::isnan(total.least)) total.least = std::min(curvatures_[k].least, total.least);
    }
    total.mean /= dimension;
    return total;
  }

 private:
  // Adds the points [first, first + count) in the factors from k on, and sets their coefficients.
  void add(size_t k, Index first, Index count) {
    if (k == factors_.size()) {
      auto distances = squares_.segment(first, count);
      distances = distances.cwiseSqrt();
      return weigh_(first, count, distances.data(), &coefficients_[first]);
    }
    const mf::Manifold& space = factors_[k].space;
    const auto x = base_.segment(factors_[k].offset, space.size());
    const mf::BatchView points = mf::middle_rows(mf::as_batch(parts_[k]), first, count);
    mf::VectorSpan sum(&sum_[factors_[k].offset], space.size());
    // No exception may cross the factor's code.
    const auto weigh = [&](Index start, mf::VectorView distances, mf::VectorSpan coefficients) {
      coefficients.setZero();
      if (error_) return;
      try {
        squares_.segment(first + start, distances.size()) += distances.cwiseAbs2();
        mf::at_row(start, [&] { add(k + 1, first + start, distances.size()); });
        coefficients = coefficients_.segment(first + start, distances.size());
      } catch (...) {
        error_ = std::current_exception();
      }
    };
    const bool embedded = kind_ == mf::Distance::chordal && !space.offers(MF_CHORD_SUM);
    const mf_curvature added = embedded ? add_embedded(space, x, points, sum, weigh)
                                        : space.add_logs(x, points, sum.data(), weigh, kind_);
    if (error_) std::rethrow_exception(error_);
    curvatures_[k].mean += added.mean;
    curvatures_[k].least += added.least;
  }

  // Chords of a factor that has only its embedding.
  template <class Weigh>
  static mf_curvature add_embedded(const mf::Manifold& space, mf::VectorView x,
                                   mf::BatchView points, mf::VectorSpan sum, Weigh weigh) {
    mf::Batch chords = space.embed_all(points);
    chords.rowwise() -= space.embed(x).transpose();
    mf::Vector coefficients(points.rows());
    weigh(0, chords.rowwise().norm(), mf::VectorSpan(coefficients.data(), points.rows()));
    sum += space.pull_back(x, (coefficients.asDiagonal() * chords).colwise().sum().transpose());
    return {coefficients.sum(), mf::unknown};
  }

  const std::vector<Factor>& factors_;
  mf::Distance kind_;
  mf::VectorView base_;
  mf::Weigh weigh_;
  mf::VectorSpan sum_;
  std::vector<mf::Batch> parts_;
  mf::Vector squares_;
  mf::Vector coefficients_;
  std::vector<mf_curvature> curvatures_;
  std::exception_ptr error_;
};

}  // namespace product
