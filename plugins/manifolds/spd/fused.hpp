// The passes over data, with one matrix in each vector lane.
//
// Matrices that these formulas do not suit (doubtful, ill-conditioned, or very near the base point)
// are handed to the one-matrix functions, and their results put back into their lanes.
#pragma once

#include <vector>

#include "layout.hpp"
#include "manifork/packs.hpp"

namespace spd {

// A run of matrices of `fixed_side` rows, or of any size if that is 0.
template <Index vectors, Index fixed_side>
class Run {
 public:
  using Pack = mf::simd::Pack<vectors>;
  using Mask = typename Pack::Mask;

  // Memory is borrowed from the thread, since fresh pages would cost more than a short pass.
  explicit Run(Index side) : side_(side), memory_(std::move(spare())) {
    memory_.resize(2 * side * (side + 1));
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() { spare() = std::move(memory_); }

  Index first() const { return first_; }
  Index count() const { return count_; }
  const Pack& distances() const { return distances_; }
  const Pack& mean_curvatures() const { return mean_curvatures_; }

  // Takes and checks the matrices from `first` on. Spare lanes repeat the last.
  [[gnu::flatten]] void load(mf::BatchView points, Index first) {
    const Index n = side();
    rows_ = mf::row_of(points, first).data();
    first_ = first;
    count_ = std::min(Pack::size, points.rows() - first);
    Pack* y = matrix();
    for (Index start = 0; start < n * n; start += 16) {
      const Index stop = std::min(start + 16, n * n);
      for (Index lane = 0; lane < Pack::size; ++lane) {
        const double* row = rows_ + std::min(lane, count_ - 1) * n * n;
        for (Index k = start; k < stop; ++k) y[k].set(lane, row[k]);
      }
    }
    const Mask symmetric = symmetrise();
    const Mask sound = symmetric && pivots_are_clear();
    if (any(!sound)) check_one_by_one(!sound);
  }

  // Finds the frame's coordinates of each log.
  [[gnu::flatten]] void take_logs(const Frame& frame) {
    const Index n = side();
    Pack* z = matrix();
    Pack* values = z + 2 * n * n;
    whiten(frame);
    mf::diagonalise(n, z, values, values + n);
    Pack least = values[0];
    Pack greatest = values[0];
    for (Index k = 0; k < n; ++k) {
      least = min(least, values[k]);
      greatest = max(greatest, values[k]);
      values[k] = frame.metric == Metric::bures ? sqrt(values[k]) : log(values[k]);
    }
    Pack square(0);
    multiply<true>([&](Index i, Index k) { return z[k * n + i] * values[k]; },
                   [&](Index k, Index j) { return z[k * n + j]; }, [&](Index) { return n; },
                   [&](Index i, Index j, const Pack& entry) {
                     const Pack s = i == j ? entry - Pack(frame.image[i]) : entry;
                     square += Pack((i == j ? 1 : 2) * frame.weights(i, j)) * s * s;
                     logs()[i * n + j] = s;
                   });
    distances_ = sqrt(square);
    // A log takes the error of the least eigenvalue in full, and a root far less of it.
    const Pack resolved(frame.metric == Metric::bures ? 1e-8 : 1e-5);
    const Mask suited = least > resolved * greatest && least > Pack(1e-290) &&
                        square > Pack(1e-8 * frame.squared_unit());
    if (any(!suited)) take_logs_one_by_one(frame, !suited);
    mean_curvatures_ = frame.metric == Metric::affine ? affine_curvatures() : Pack(1);
  }

  Matrix log_of(Index lane) const {
    Matrix s(side(), side());
    for_lower([&](Index i, Index j) { s(i, j) = s(j, i) = logs()[i * side() + j].get(lane); });
    return s;
  }

  // Adds to the lower triangle. The coefficients of spare lanes must be 0.
  void add_logs(const Pack& coefficients, Matrix& sum) const {
    for_lower(
        [&](Index i, Index j) { sum(i, j) += (coefficients * logs()[i * side() + j]).sum(); });
  }

  // The same for the matrices themselves, until take_logs overwrites them.
  void add_matrices(const Pack& coefficients, Matrix& sum) const {
    for_lower(
        [&](Index i, Index j) { sum(i, j) += (coefficients * matrix()[i * side() + j]).sum(); });
  }

 private:
  static std::vector<Pack>& spare() {
    thread_local std::vector<Pack> memory;
    return memory;
  }

  Index side() const { return fixed_side > 0 ? fixed_side : side_; }
  Pack* matrix() const { return memory_.data(); }
  Pack* logs() const { return memory_.data() + side() * side(); }  // Scratch until they are taken.

  template <class Visit>
  void for_lower(Visit visit) const {
    for (Index i = 0; i < side(); ++i) {
      for (Index j = 0; j <= i; ++j) visit(i, j);
    }
  }

  // Calls put(i, j, sum of a(i, k) b(k, j) over k < depth(i)), with several sums in registers.
  template <bool lower_only, class A, class B, class Depth, class Put>
  void multiply(A a, B b, Depth depth, Put put) const {
    constexpr Index group = fixed_side > 0 ? 1 : 4;
    for (Index j = 0; j < side(); j += group) {
      for (Index i = lower_only ? j : 0; i < side(); ++i) {
        std::array<Pack, group> sums;
        sums.fill(Pack(0));
        for (Index k = 0; k < depth(i); ++k) {
          const Pack factor = a(i, k);
          for (Index t = 0; t < group; ++t) sums[t] += factor * b(k, std::min(j + t, side() - 1));
        }
        for (Index t = 0; t < group; ++t) {
          if (j + t < (lower_only ? i + 1 : side())) put(i, j + t, sums[t]);
        }
      }
    }
  }

  // Tells which were symmetric enough.
  Mask symmetrise() {
    const Index n = side();
    Pack* y = matrix();
    Mask symmetric = y[0] > Pack(0);
    for (Index i = 1; i < n; ++i) {
      const Pack allowed = Pack(asymmetry_allowed * asymmetry_allowed) * y[i * n + i];
      for (Index j = 0; j < i; ++j) {
        const Pack gap = y[j * n + i] - y[i * n + j];
        symmetric = symmetric && gap * gap < allowed * y[j * n + j];
        y[j * n + i] = y[i * n + j] += Pack(0.5) * gap;
      }
    }
    return symmetric;
  }

  // Y = L D L^T, with L below the diagonal of the scratch and 1 / D on it.
  Mask pivots_are_clear() {
    const Index n = side();
    const Pack* y = matrix();
    Pack* factors = logs();
    Pack* row = factors + n * n;
    Mask clear = y[0] > Pack(0);
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j <= i; ++j) {
        const Pack* other = j < i ? factors + j * n : row;
        Pack rest = y[i * n + j];
        for (Index k = 0; k < j; ++k) rest -= factors[i * n + k] * other[k];
        if (j < i) {
          row[j] = rest * factors[j * n + j];
          factors[i * n + j] = rest;
        } else {
          clear = clear && rest > Pack(doubtful_pivot) * y[i * n + i];
          std::copy_n(row, i, factors + i * n);
          factors[i * n + i] = Pack(1) / rest;
        }
      }
    }
    return clear;
  }

  // The lower triangle of B Y B^T, in place of Y.
  void whiten(const Frame& frame) {
    const Index n = side();
    Pack* y = matrix();
    Pack* half = logs();
    const double* b = frame.forward.data();
    const bool triangular = fixed_side == 0 && frame.metric == Metric::affine;
    const auto factor = [&](Index i, Index k) { return Pack(b[i * n + k]); };
    const auto depth = [&](Index i) { return triangular ? i + 1 : n; };
    multiply<false>(
        factor, [&](Index k, Index j) { return y[j * n + k]; }, depth,
        [&](Index i, Index j, const Pack& entry) { half[i * n + j] = entry; });
    multiply<true>(
        factor, [&](Index k, Index j) { return half[j * n + k]; }, depth,
        [&](Index i, Index j, const Pack& entry) { y[i * n + j] = entry; });
  }

  // The Hessian has the eigenvalue 1 n times, and t coth t for half the gap t of each two of the
  // log's eigenvalues. That is near sqrt(1 + 2 t^2 / 3), and traces give the mean of t^2.
  Pack affine_curvatures() const {
    if (side() == 1) return Pack(1);
    const auto n = static_cast<double>(side());
    Pack trace(0);
    for (Index i = 0; i < side(); ++i) trace += logs()[i * side() + i];
    const Pack gaps = abs(Pack(n) * distances_ * distances_ - trace * trace);
    const Pack across = sqrt(Pack(1) + gaps * Pack(1 / (3 * n * (n - 1))));
    return (Pack(2) + Pack(n - 1) * across) * Pack(1 / (n + 1));
  }

  Matrix checked_row(Index lane) const {
    const mf::BatchView given(rows_ + lane * side() * side(), side(), side());
    return mf::at_row(first_ + lane, [&] { return checked(given); });
  }

  [[gnu::noinline]] void check_one_by_one(const Mask& doubtful) const {
    const Pack marks = choose(doubtful, Pack(1), Pack(0));
    for (Index lane = 0; lane < count_; ++lane) {
      if (marks.get(lane) != 0) checked_row(lane);
    }
  }

  [[gnu::noinline]] void take_logs_one_by_one(const Frame& frame, const Mask& unsuited) {
    const Pack marks = choose(unsuited, Pack(1), Pack(0));
    for (Index lane = 0; lane < Pack::size; ++lane) {
      if (marks.get(lane) == 0) continue;
      const Matrix s = lane < count_ ? frame.log(checked_row(lane)) : Matrix::Zero(side(), side());
      for_lower([&](Index i, Index j) { logs()[i * side() + j].set(lane, s(i, j)); });
      distances_.set(lane, std::sqrt(frame.inner(s, s)));
    }
  }

  Pack distances_;
  Pack mean_curvatures_;
  Index side_;
  mutable std::vector<Pack> memory_;  // Two matrices and two vectors.
  const double* rows_ = nullptr;
  Index first_ = 0;
  Index count_ = 0;
};

// Checks the matrices, and calls visit(run) for each run of them.
template <class Visit>
void for_each_run(mf::BatchView points, Index side, Visit visit) {
  const auto visit_all = [&](auto&& run) {
    for (Index first = 0; first < points.rows(); first += run.count()) {
      run.load(points, first);
      visit(run);
    }
  };
  if (side == 3) {
    visit_all(Run<4, 3>(side));
  } else {
    visit_all(Run<2, 0>(side));
  }
}

}  // namespace spd
