// Row-major matrices and their products, for points that are matrices.
//
// The products are plain functions because each product expression costs seconds of compile time.
#pragma once

#include <algorithm>
#include <array>

#include "manifork/host.hpp"

namespace mf {

using Matrix = Batch;
using MatrixView = Eigen::Ref<const Matrix>;

inline BatchView as_matrix(const VectorView& flat, Index columns) {
  return {flat.data(), flat.size() / columns, columns};
}

inline Vector flatten(const Matrix& matrix) { return view(matrix.data(), matrix.size()); }

inline Matrix symmetric_part(const MatrixView& a) { return (a + a.transpose()) / 2; }
inline Matrix skew_part(const MatrixView& a) { return (a - a.transpose()) / 2; }

// diag(factors) A
inline Matrix scale_rows(const Vector& factors, const MatrixView& a) {
  return factors.asDiagonal() * a;
}

namespace detail {

// Below this many multiplications, plain loops beat a blocked product.
inline constexpr Index small_product = 1000;

template <class Left, class Right>
Matrix plain_product(const Left& a, const Right& b) {
  Matrix product(a.rows(), b.cols());
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index j = 0; j < b.cols(); ++j) {
      double sum = 0;
      for (Index k = 0; k < a.cols(); ++k) sum += a(i, k) * b(k, j);
      product(i, j) = sum;
    }
  }
  return product;
}

// A blocked product wastes most of its registers on tall matrices of a few columns. These return
// false, and do nothing, unless both factors have the same few.
template <Index n = 4>
bool narrow_times(const MatrixView& a, const MatrixView& b, double* __restrict product) {
  if (a.cols() != n || b.cols() != n) {
    if constexpr (n > 2) return narrow_times<n - 1>(a, b, product);
    return false;
  }
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index j = 0; j < n; ++j) {
      double sum = 0;
      for (Index k = 0; k < n; ++k) sum += a(i, k) * b(k, j);
      product[i * n + j] = sum;
    }
  }
  return true;
}

template <Index n = 4>
bool add_narrow_transposed_times(const MatrixView& a, const MatrixView& b, double* total) {
  if (a.cols() != n || b.cols() != n) {
    if constexpr (n > 2) return add_narrow_transposed_times<n - 1>(a, b, total);
    return false;
  }
  std::array<double, n * n> sums{};
  for (Index k = 0; k < a.rows(); ++k) {
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j) sums[i * n + j] += a(k, i) * b(k, j);
    }
  }
  for (Index k = 0; k < n * n; ++k) total[k] += sums[k];
  return true;
}

// How many rows of a tall product are worth a task.
inline Index rows_per_task(Index rows, Index work_per_row) {
  return std::max(1'000'000 / work_per_row + 1, rows / 16 + 1);
}

}  // namespace detail

// A B
inline Matrix times(const MatrixView& a, const MatrixView& b) {
  if (a.rows() * b.size() <= detail::small_product) return detail::plain_product(a, b);
  Matrix product(a.rows(), b.cols());
  const auto fill = [&](Index first, Index last, const VectorSpan& /*sums*/) {
    if (detail::narrow_times(a.middleRows(first, last - first), b, &product(first, 0))) return;
    product.middleRows(first, last - first).noalias() = a.middleRows(first, last - first) * b;
  };
  const Index grain = detail::rows_per_task(a.rows(), b.size());
  if (a.rows() <= grain) {
    fill(0, a.rows(), VectorSpan(nullptr, 0));
  } else {
    parallel_sum(a.rows(), grain, 0, fill);
  }
  return product;
}

// A^T B
inline Matrix transposed_times(const MatrixView& a, const MatrixView& b) {
  if (a.cols() * b.size() <= detail::small_product) return detail::plain_product(a.transpose(), b);
  Matrix product = Matrix::Zero(a.cols(), b.cols());
  const auto add = [&](Index first, Index last, VectorSpan sums) {
    const MatrixView left = a.middleRows(first, last - first);
    const MatrixView right = b.middleRows(first, last - first);
    if (detail::add_narrow_transposed_times(left, right, sums.data())) return;
    BatchSpan(sums.data(), a.cols(), b.cols()).noalias() += left.transpose() * right;
  };
  VectorSpan total(product.data(), product.size());
  const Index grain = detail::rows_per_task(a.rows(), product.size());
  if (a.rows() <= grain) {
    add(0, a.rows(), total);
  } else {
    total = parallel_sum(a.rows(), grain, total.size(), add);
  }
  return product;
}

// A B^T, for a small B.
inline Matrix times_transposed(const MatrixView& a, const MatrixView& b) {
  if (a.rows() * b.size() <= detail::small_product) return detail::plain_product(a, b.transpose());
  return times(a, Matrix(b.transpose()));
}

// A S A^T
inline Matrix congruence(const MatrixView& a, const MatrixView& s) {
  return symmetric_part(times_transposed(times(a, s), a));
}

}  // namespace mf
