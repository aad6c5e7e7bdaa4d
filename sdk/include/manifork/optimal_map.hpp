// The linear maps that carry one centred Gaussian to others at the least mean squared distance.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "manifork/gaussian.hpp"

namespace mf {

// From N(0, S) with S = L L^T to N(0, target), the map is L^-T B L^-1, where the core B is the root
// of L^T target L.
class OptimalMaps {
 public:
  explicit OptimalMaps(const Matrix& source) : order_(source.rows()) {
    // With the widest unknowns first the factors are graded, and Jacobi's method then keeps the
    // digits of the narrow ones however different the units are.
    std::iota(order_.begin(), order_.end(), 0);
    std::stable_sort(order_.begin(), order_.end(),
                     [&](Index i, Index j) { return source(i, i) > source(j, j); });
    const std::optional<Matrix> lower = cholesky(sorted(source));
    if (!lower) throw singular();
    lower_ = *lower;
    inverse_ = invert_lower(lower_);
  }

  static Error singular() {
    return bad_input("the covariances are too near singular for Wasserstein's distance; centre ",
                     "the unknowns, or use another combiner");
  }

  // The mean of cores is the core of the mean of their maps.
  Matrix core(const Matrix& target) const {
    const Matrix own = sorted(target);
    const std::optional<Matrix> factor = cholesky(own);
    const Matrix half = transposed_times(lower_, factor ? *factor : square_root(own));
    // Squaring costs digits only where the scales differ, and spares Jacobi's many sweeps.
    const Spectrum squares(times_transposed(half, half));
    if (1e4 * squares.values.minCoeff() > std::max(squares.values.maxCoeff(), 1e-200)) {
      return squares.map([](double square) { return std::sqrt(square); });
    }
    const Svd product(half);
    return transposed_times(product.left, scale_rows(product.values, product.left));
  }

  // The covariance that the map with this core gives.
  Matrix image(const Matrix& core) const {
    const Matrix half = times(core, inverse_);
    return unsorted(transposed_times(half, half));
  }

  Matrix map_to(const Matrix& target) const {
    return unsorted(transposed_times(inverse_, times(core(target), inverse_)));
  }

 private:
  Matrix sorted(const Matrix& matrix) const { return matrix(order_, order_); }

  Matrix unsorted(const Matrix& matrix) const {
    Matrix result(matrix.rows(), matrix.cols());
    result(order_, order_) = matrix;
    return result;
  }

  std::vector<Index> order_;
  Matrix lower_;
  Matrix inverse_;
};

}  // namespace mf
