// The covariance of a minimiser, H^-1 C H^-1. The sums are defined in abi/sandwich.h.
#pragma once

#include "manifork/abi/sandwich.h"
#include "manifork/gaussian.hpp"
#include "manifork/manifold.hpp"

namespace mf {

// Orthonormal coordinates on a tangent space.
struct Frame {
  // A region's cost grows with the cube of the dimension, and each shard sends its square.
  static constexpr Index largest_dimension = 1000;

  Vector point;
  Matrix basis;
  Matrix dual;

  static Frame at(const Manifold& space, VectorView point) {
    if (space.dimension() < 1 || space.dimension() > largest_dimension) {
      throw bad_input("uncertainty: a covariance needs a dimension from 1 to ", largest_dimension,
                      ", found ", space.dimension());
    }
    return of_any_size(space, point);
  }

  static Frame of_any_size(const Manifold& space, VectorView point) {
    Matrix basis = space.basis(point);
    const auto is_own_dual = [&](const auto& axis) {
      return (space.riemannian_gradient(point, axis.transpose()) - axis.transpose()).norm() <=
             64 * epsilon * axis.norm();
    };
    const auto all_axes = basis.rowwise();
    if (std::all_of(all_axes.begin(), all_axes.end(), is_own_dual)) return {point, basis, basis};
    // With basis = L Q, the tangent basis^T a has a = L^-T Q v. That spares asking the metric.
    Matrix axes = basis;
    orthonormalise_rows(axes);
    Matrix dual = transposed_times(invert_lower(times_transposed(basis, axes)), axes);
    return {point, std::move(basis), std::move(dual)};
  }

  Index dimension() const { return basis.rows(); }

  // Of one tangent vector in each row.
  Matrix coordinates(const MatrixView& tangents) const { return times_transposed(tangents, dual); }

  Vector tangent(VectorView coordinates) const {
    return flatten(times(as_batch(coordinates), basis));
  }

  // The R that transport turns a vector's coordinates a into R a with, and a form S into R S R^T.
  Matrix rotation_to(const Manifold& space, const Frame& other) const {
    Matrix moved = basis;
    space.transport_all(point, other.point, {moved.data(), moved.rows(), moved.cols()});
    return other.coordinates(moved).transpose();
  }
};

struct Sandwich {
  Matrix hessian;
  Matrix outer;
  double squared_weight = 0;

  static Sandwich of_shard(const mf_interface& loss, const void* shard, const Frame& frame,
                           Index all_rows) {
    const Index side = frame.dimension();
    Sandwich sums{Matrix(side, side), Matrix(side, side)};
    const mf_frame raw_frame{frame.point.data(), frame.basis.data(), frame.dual.data()};
    mf_sandwich raw{sums.hessian.data(), sums.outer.data(), 0};
    call(static_cast<const mf_sandwich_table*>(loss.table)->sums, loss.self, shard, &raw_frame,
         all_rows, &raw);
    sums.squared_weight = raw.squared_weight;
    return sums;
  }

  // As a message, which adds up over shards.
  static Index size(Index side) { return 2 * Packing{side}.size() + 1; }

  Vector pack() const {
    const Packing form{hessian.rows()};
    Vector message(size(form.side));
    message << form.pack(hessian), form.pack(outer), squared_weight;
    return message;
  }

  static Sandwich unpack(Index side, VectorView message) {
    const Packing form{side};
    return {form.unpack(message.head(form.size())),
            form.unpack(message.segment(form.size(), form.size())), message[2 * form.size()]};
  }

  // How many rows of equal weight would be as informative.
  double effective_rows(double total_weight) const {
    return total_weight * total_weight / squared_weight;
  }

  // Gradients at the rows' own minimiser are short by one degree of freedom.
  void correct_for_fit(double total_weight) { outer /= 1 - 1 / effective_rows(total_weight); }

  Matrix inverse_hessian() const {
    if (!hessian.allFinite() || !outer.allFinite()) {
      throw bad_input("uncertainty: the sums of squares overflow; rescale the data or the weights");
    }
    std::optional<Matrix> inverse = invert_positive(hessian);
    if (!inverse || !(hessian(0, 0) > 0)) {
      throw bad_input("uncertainty: the loss does not curve upwards in every direction at the ",
                      "estimate, so the data single out no region");
    }
    return std::move(*inverse);
  }

  Matrix covariance() const { return congruence(inverse_hessian(), outer); }
};

// Below this many effective rows, their scatter cannot be estimated.
inline constexpr double least_effective_rows = 1.5;

inline void require_rows_for_region(Index rows, double effective_rows, Index dimension) {
  if (rows <= dimension) {
    throw bad_input("uncertainty: a region in ", dimension, " dimensions needs more than ",
                    dimension, " rows, found ", rows);
  }
  if (!(effective_rows >= least_effective_rows)) {
    throw bad_input("uncertainty: one row holds nearly all of the weight");
  }
}

}  // namespace mf
