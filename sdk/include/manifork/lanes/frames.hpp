// Tall matrices Y of `rows` x r packs, row-major, whose columns are or become orthonormal.
#pragma once

#include "manifork/lanes/squares.hpp"

namespace mf::lanes {

template <class Rows, class Rank>
class Frames {
 public:
  Frames(Pack* y, Rows rows, Rank rank) : y_(y), rows_(rows), r_(rank) {}

  // Y^T Y
  Square<Rank> gram() const { return symmetric_product(r_, rows_, transposed(y()), y()); }

  // Returns X^T Y and leaves (I - X X^T) Y, for one frame X.
  Square<Rank> split(const double* x) const {
    Square<Rank> along(r_);
    multiply(r_, r_, rows_, transposed(entries(x, r_)), y(), into(along.view()));
    multiply(rows_, r_, r_, entries(x, r_), along,
             [out = y()](Index i, Index j, const Pack& sum) { out(i, j) -= sum; });
    return along;
  }

  // Y += X A
  void add(const double* x, const Square<Rank>& a) const {
    multiply(rows_, r_, r_, entries(x, r_), a, onto(y()));
  }

  // Y = Y A
  void multiply_by(const Square<Rank>& a) const {
    if constexpr (is_fixed<Rank> && Rank() <= detail::block_side<Rank>) {
      multiply(rows_, r_, r_, y(), a, into(y()));
    } else {
      // A row is read again after its first entries are written.
      constexpr Index strip = 8;
      Scratch old(strip * r_);
      for (Index top = 0; top < rows_; top += strip) {
        const Index count = std::min(strip, rows_ - top);
        std::copy_n(y_ + top * r_, count * r_, old.data());
        multiply(count, r_, r_, entries(old.data(), r_), a, into(entries(y_ + top * r_, r_)));
      }
    }
  }

  // As mf::checked_frame. Returns the lanes that passed.
  Mask check_and_orthonormalise() const {
    const Square<Rank> products = gram();
    Pack worst(0);
    for_each_lower(
        r_, [&](Index i, Index j) { worst = max(worst, abs(products(i, j) - identity(i, j))); });
    return orthonormalise(products, worst < 2 * file_rounding && squared_defect(products) < 0.25);
  }

  // Moves Y to its polar factor Y (Y^T Y)^(-1/2), given Y^T Y, in those of the lanes `wanted` whose
  // columns are far from dependent. Returns those lanes.
  Mask orthonormalise(const Square<Rank>& products, Mask wanted) const {
    // Within this a frame is left as it is, since the sums that measure it round as much.
    const double rounding = epsilon * epsilon * static_cast<double>(r_ * (rows_ + 32 * r_));
    const Pack defect = squared_defect(products);
    const double worst = choose(wanted, defect, Pack(0)).greatest();
    if (worst <= rounding) return wanted;
    if (worst < 1e-6) {
      // Newton's step squares the defect.
      multiply_by(Square<Rank>(r_, [&](Index i, Index j) {
        return choose(defect > rounding, 1.5 * identity(i, j) - 0.5 * products(i, j),
                      Pack(identity(i, j)));
      }));
      if (worst < 1e-16) return wanted;
    } else {
      multiply_by(inverse_root(products, wanted));
    }
    return orthonormalise(gram(), wanted);
  }

 private:
  View<Pack, Rank, Fixed<1>> y() const { return entries(y_, r_); }

  [[gnu::flatten]] Pack squared_defect(const Square<Rank>& products) const {
    return Square<Rank>(r_, [&](Index i, Index j) { return products(i, j) - identity(i, j); })
        .squared_norm();
  }

  // Drops the lanes in which the matrix is ill-conditioned.
  Square<Rank> inverse_root(const Square<Rank>& products, Mask& wanted) const {
    Spectra<Rank> spectra(Square<Rank>(r_, products.view()));
    Pack* values = spectra.values();
    Pack trace(0);
    repeat(r_, [&](Index k) { trace += values[k]; });
    repeat(r_, [&](Index k) {
      wanted = wanted && values[k] > 1e-8 * trace;
      values[k] = 1 / sqrt(values[k]);
    });
    return spectra.assemble();
  }

  Pack* y_;
  Rows rows_;
  Rank r_;
};

}  // namespace mf::lanes
