// The Eigen types that plugins compute with.
#pragma once

// g++ 12 warns of uninitialised values inside its own AVX-512 intrinsics.
#if defined(__AVX512F__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

#include <Eigen/Core>
#include <limits>

#include "manifork/abi/base.h"

namespace mf {

using Index = Eigen::Index;
using Vector = Eigen::VectorXd;
using VectorView = Eigen::Ref<const Vector>;
using VectorSpan = Eigen::Map<Vector>;

// One point, tangent vector or data row in each row.
using Batch = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using BatchView = Eigen::Map<const Batch>;
using BatchSpan = Eigen::Map<Batch>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
inline constexpr double epsilon = std::numeric_limits<double>::epsilon();

struct Shape : mf_shape {
  Shape() : Shape(0) {}
  Shape(const mf_shape& shape) : mf_shape(shape) {}  // NOLINT(google-explicit-constructor)
  explicit Shape(Index length) : mf_shape{1, {length, 1}} {}
  Shape(Index rows, Index columns) : mf_shape{2, {rows, columns}} {}

  Index size() const { return rank == 1 ? extents[0] : extents[0] * extents[1]; }
};

inline Eigen::Map<const Vector> view(const double* values, Index size) { return {values, size}; }

inline BatchView as_batch(VectorView one) { return {one.data(), 1, one.size()}; }

inline BatchView as_batch(const Batch& batch) { return {batch.data(), batch.rows(), batch.cols()}; }

inline BatchView middle_rows(BatchView batch, Index first, Index count) {
  return {batch.data() + first * batch.cols(), count, batch.cols()};
}

inline Eigen::Map<const Vector> row_of(BatchView batch, Index row) {
  return {batch.data() + row * batch.cols(), batch.cols()};
}

}  // namespace mf
