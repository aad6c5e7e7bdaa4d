// Stationary kernels k(x, z) = variance * profile(r), with r = |(x - z) / lengths|.
#pragma once

#include <string>
#include <type_traits>

#include "linear_algebra.hpp"

namespace gp {

enum class Family { rbf, matern32, matern52 };

inline Family family_named(const std::string& name) {
  if (name == "rbf") return Family::rbf;
  return name == "matern32" ? Family::matern32 : Family::matern52;
}

struct Hyperparameters {
  Family family;
  Vector lengths;
  double variance;
  double noise;  // Its variance in a row of weight 1.

  // The lengths, the variance, the noise: the order of every gradient.
  Vector values() const {
    Vector all(lengths.size() + 2);
    all << lengths, variance, noise;
    return all;
  }

  static Hyperparameters of(Family family, VectorView values) {
    const Index inputs = values.size() - 2;
    return {family, values.head(inputs), values[inputs], values[inputs + 1]};
  }
};

// The matrix K(left, right) diag(factors), a panel at a time. Distances come from differences,
// since |x|^2 + |z|^2 - 2 x.z loses the digits that tell near inputs apart.
class Covariance {
 public:
  // No factors stand for ones.
  Covariance(const Hyperparameters& kernel, const Batch& left, const Batch& right,
             const Vector& factors = {})
      : family_(kernel.family),
        left_(left.rows(), left.cols()),
        right_(Panels::zero(right.cols(), right.rows())),
        heights_(Vector::Zero(padded(right.rows()))) {
    for (Index k = 0; k < left.cols(); ++k) {
      const double inverse = 1 / kernel.lengths[k];
      for (Index i = 0; i < left.rows(); ++i) left_(i, k) = left(i, k) * inverse;
      for (Index j = 0; j < right.rows(); ++j) right_(k, j) = right(j, k) * inverse;
    }
    for (Index j = 0; j < right.rows(); ++j) {
      heights_[j] = kernel.variance * (factors.size() > 0 ? factors[j] : 1);
    }
  }

  // Writes the rows [first, last) of panel p, from `out` on. Rows past the last input are zero.
  void fill(Index p, Index first, Index last, double* out) const {
    const Index filled = std::min(last, left_.rows());
    with_family([&](auto family) { fill_rows<family.value>(p, first, filled, out); });
    std::fill(out + (filled - first) * panel_width, out + (last - first) * panel_width, 0.0);
  }

  void fill(Index p, double* out) const { fill(p, 0, padded(left_.rows()), out); }

  Panels whole() const {
    Panels matrix(left_.rows(), right_.columns());
    mf::parallel_for(matrix.count(), [&](Index p) { fill(p, matrix.panel(p)); });
    return matrix;
  }

  // Of a symmetric matrix, the blocks on and above the diagonal, with `extra` added to it.
  Panels upper_plus(const Vector& extra) const {
    Panels matrix(left_.rows(), left_.rows());
    mf::parallel_for(matrix.count(),
                     [&](Index p) { fill(p, 0, (p + 1) * panel_width, matrix.panel(p)); });
    for (Index i = 0; i < extra.size(); ++i) matrix(i, i) += extra[i];
    return matrix;
  }

  // The derivatives of sum_ij (A_ij + u_i v_j) K_ij by the logarithms of the lengths.
  Vector length_gradient(const Panels& a, const Vector& u, const Vector& v) const {
    Vector padded_v = Vector::Zero(heights_.size());
    padded_v.head(v.size()) = v;
    return mf::parallel_sum(a.count(), 1, left_.cols(), [&](Index p, Index, mf::VectorSpan sums) {
      with_family([&](auto family) {
        add_slopes<family.value>(p, a.panel(p), u, &padded_v[p * panel_width], sums);
      });
    });
  }

 private:
  using Lanes = mf::simd::Lanes;
  static constexpr Index lanes = mf::simd::lane_count;

  template <class Work>
  void with_family(Work work) const {
    if (family_ == Family::rbf) return work(std::integral_constant<Family, Family::rbf>());
    if (family_ == Family::matern32)
      return work(std::integral_constant<Family, Family::matern32>());
    work(std::integral_constant<Family, Family::matern52>());
  }

  // The profile at r^2, or with `slope` -2 times its derivative by r^2. The decay stops at e^-150,
  // so that products of entries are not subnormal, which is slow.
  template <Family family, bool slope>
  HWY_INLINE static Lanes profile(Lanes square) {
    using namespace mf::simd;
    if constexpr (family == Family::rbf) {
      return hn::Exp(tag, hn::Max(square * all(-0.5), all(-150)));
    } else {
      const Lanes t = hn::Min(hn::Sqrt(square * all(family == Family::matern32 ? 3 : 5)), all(150));
      const Lanes decay = hn::Exp(tag, hn::Neg(t));
      if (family == Family::matern32) return (slope ? all(3) : all(1) + t) * decay;
      return (slope ? all(5.0 / 3) * (all(1) + t) : all(1) + t + t * t * all(1.0 / 3)) * decay;
    }
  }

  // Between input i on the left and a vector of inputs on the right.
  HWY_INLINE Lanes gap(Index i, const double* right, Index k) const {
    return mf::simd::load(right + k * panel_width) - mf::simd::all(left_(i, k));
  }

  // Writes r^2 for the rows [first, last) of panel p.
  void squared_distances(Index p, Index first, Index last, double* out) const {
    using namespace mf::simd;
    const double* right = right_.panel(p);
    for (Index i = first; i < last; ++i, out += panel_width) {
      Lanes squares[panel_width / lanes];
      std::fill_n(squares, panel_width / lanes, all(0));
      for (Index k = 0; k < left_.cols(); ++k) {
        for (Index j = 0; j < panel_width; j += lanes) {
          const Lanes difference = gap(i, right + j, k);
          squares[j / lanes] = hn::MulAdd(difference, difference, squares[j / lanes]);
        }
      }
      for (Index j = 0; j < panel_width; j += lanes) store(squares[j / lanes], out + j);
    }
  }

  template <Family family>
  void fill_rows(Index p, Index first, Index last, double* out) const {
    using namespace mf::simd;
    squared_distances(p, first, last, out);
    const double* heights = &heights_[p * panel_width];
    for (Index i = first; i < last; ++i, out += panel_width) {
      for (Index j = 0; j < panel_width; j += lanes) {
        store(profile<family, false>(load(out + j)) * load(heights + j), out + j);
      }
    }
  }

  // dK / d log(length_k) = variance * slope(r) * (gap_k / length_k)^2
  template <Family family>
  void add_slopes(Index p, const double* a, const Vector& u, const double* v,
                  mf::VectorSpan sums) const {
    using namespace mf::simd;
    Vector terms(left_.rows() * panel_width);
    squared_distances(p, 0, left_.rows(), terms.data());
    for (Index i = 0; i < left_.rows(); ++i) {
      for (Index j = 0; j < panel_width; j += lanes) {
        const Index at = i * panel_width + j;
        const Lanes factor =
            hn::MulAdd(all(u[i]), load(v + j), load(a + at)) * load(&heights_[p * panel_width + j]);
        store(factor * profile<family, true>(load(&terms[at])), &terms[at]);
      }
    }
    for (Index k = 0; k < left_.cols(); ++k) {
      Lanes sum = all(0);
      for (Index i = 0; i < left_.rows(); ++i) {
        for (Index j = 0; j < panel_width; j += lanes) {
          const Lanes difference = gap(i, right_.panel(p) + j, k);
          sum = sum + load(&terms[i * panel_width + j]) * difference * difference;
        }
      }
      sums[k] += total(sum);
    }
  }

  Family family_;
  Batch left_;    // An input in each row, divided by the lengths.
  Panels right_;  // An input in each column, likewise.
  Vector heights_;
};

}  // namespace gp
