// The SDK's panels under short names, and the error for a covariance that has no factor.
#pragma once

#include "manifork/panel_cholesky.hpp"

namespace gp {

using mf::Batch;
using mf::Index;
using mf::Vector;
using mf::VectorView;
using namespace mf::panels;

// A search for hyperparameters backs off from it. Elsewhere it is the user's to mend.
struct NotPositive : mf::Error {
  NotPositive()
      : Error(MF_BAD_INPUT,
              "loss.noise_variance: it is too small beside the variance for inputs this close "
              "together, so the covariance is singular to rounding; raise it") {}
};

inline Cholesky factorise(Panels matrix) {
  std::optional<Cholesky> factor = Cholesky::of(std::move(matrix));
  if (!factor) throw NotPositive();
  return std::move(*factor);
}

}  // namespace gp
