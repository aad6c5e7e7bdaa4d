// The search of geodesics.hpp for a run of frames at once. It is faster, and gives up sooner.
//
// The rotation V has the first columns (X Q)^T Y exp((2 beta - 1) A), and its log has the blocks
// [L, -B^T; B, C]. Each step turns V by diag(G1, G2) towards C = 0 and L = 2 beta A. To second
// order in the log, that changes B by E / 2, where E = B G1 - G2 B, and
//
//   C by G2 + skew(E B^T) / 6,    L - 2 A by -G1 + skew(E^T B) / 6.
//
// For the canonical metric G1 = 0 and A = L.
#pragma once

#include "manifork/lanes/frames.hpp"
#include "manifork/lanes/matrix_logs.hpp"

namespace stiefel {

namespace lanes = mf::lanes;
using lanes::Pack;
using mf::Index;

template <class Rank>
class ShootingInLanes {
 public:
  // Leaves the part of Y across X in its place. Y is X M + Q N, with N^T N the Gram matrix of that.
  ShootingInLanes(bool twisted, const double* x, Index rows, Rank r, Pack* points)
      : twisted_(twisted), x_(x), r_(r), y_(points, rows, r), rotation_(twice(r)) {
    const Square m = y_.split(x);
    factor(y_.gram());
    complete(m);
  }

  // The squares of A and B. Unknown where the search failed.
  struct Lengths {
    Pack within;
    Pack outward;
  };

  // Replaces the points by X A + Q B.
  Lengths solve() {
    const lanes::Mask found = search();
    const Lengths lengths{choose(found, a_.squared_norm(), mf::unknown), b_.squared_norm()};
    // Q B is that part times N^-1 B. Substitution stays accurate where N is nearly singular.
    for (Index i = r_ - 1; i >= 0; --i) {
      const Pack inverse = 1 / n_(i, i);
      lanes::repeat(r_, [&](Index j) {
        for (Index k = i + 1; k < r_; ++k) b_(i, j) -= n_(i, k) * b_(k, j);
        b_(i, j) = b_(i, j) * inverse;
      });
    }
    y_.multiply_by(b_);
    y_.add(x_, a_);
    return lengths;
  }

 private:
  using Square = lanes::Square<Rank>;

  static auto twice(Rank r) {
    if constexpr (lanes::is_fixed<Rank>) {
      return lanes::Fixed<2 * Rank::value>();
    } else {
      return 2 * r;
    }
  }

  using Side = decltype(twice(Rank()));

  // Cholesky's N. Where Y leaves the span of X in fewer than r directions, a ridge
  // at the level of rounding supplies the others.
  void factor(const Square& gram) {
    Pack ridge = 1e-100;
    lanes::repeat(r_, [&](Index i) { ridge += 4 * mf::epsilon * gram(i, i); });
    n_.assign([](Index, Index) { return 0.0; });
    lanes::for_each_lower(r_, [&](Index j, Index i) {
      Pack rest = i == j ? gram(i, i) + ridge : gram(i, j);
      for (Index k = 0; k < i; ++k) rest -= n_(k, i) * n_(k, j);
      n_(i, j) = i == j ? sqrt(rest) : rest / n_(i, i);
    });
  }

  // The last columns are (0; I) - (I + M; N) (I + M)^-T N^T, which is right to second order.
  void complete(const Square& m) {
    Square shifted(r_, [&](Index i, Index j) { return m(j, i) + lanes::identity(i, j); });
    invert(shifted);
    const Square right = lanes::product(r_, shifted, transposed(n_));
    const Square above = lanes::product(r_, m, right);
    const Square below = lanes::product(r_, n_, right);
    lanes::for_each_entry(r_, [&](Index i, Index j) {
      rotation_(i, j) = m(i, j);
      rotation_(r_ + i, j) = n_(i, j);
      rotation_(i, r_ + j) = -(right(i, j) + above(i, j));
      rotation_(r_ + i, r_ + j) = lanes::identity(i, j) - below(i, j);
    });
  }

  lanes::Mask search() {
    constexpr int most_steps = 40;
    constexpr double tolerance = 1e-13;  // The last step, which is not checked, gains two digits.
    lanes::Mask alive = Pack(0) < 1;
    Square twist(r_, lanes::identity);  // exp A
    Square first(r_, [](Index, Index) { return 0.0; });
    Square second(r_);
    a_.assign(first);
    // A log need not be much more accurate than the step that follows it.
    double accuracy = 1e-4;
    for (int step = 0;; ++step) {
      const auto log = rotation_logs(rotation_, alive, accuracy);
      b_.assign([&](Index i, Index j) { return log(r_ + i, j); });
      const Pack miss = find_turns(log, first, second);
      // A lane that has stalled would keep the others from full accuracy.
      if (step == most_steps - 10) alive = alive && miss < 1e-18;
      const double worst = std::sqrt(choose(alive, miss, Pack(0)).greatest());
      if ((worst < tolerance && accuracy == mf::epsilon) || step == most_steps) {
        const Square change = change_of_b(first, second);
        b_.assign([&](Index i, Index j) { return b_(i, j) + 0.5 * change(i, j); });
        a_.assign([&](Index i, Index j) { return twisted_ ? a_(i, j) + first(i, j) : log(i, j); });
        return alive && miss < tolerance * tolerance && Pack(accuracy) < 2 * mf::epsilon;
      }
      accuracy = worst < 1e-9 ? mf::epsilon : std::min(1e-4 * worst, accuracy);
      turn(rotation_, r_, cayley(second));
      if (!twisted_) continue;
      const Square more = cayley(first);
      turn(rotation_, 0, more);
      turn(twist, 0, more);
      a_.assign(rotation_logs(twist, alive, accuracy));
    }
  }

  // Sets G1 and G2 by two rounds of substitution, and returns the squared size of what they mend.
  [[gnu::flatten]] Pack find_turns(const lanes::Square<Side>& log, Square& first,
                                   Square& second) const {
    const Square excess(r_,
                        [&](Index i, Index j) { return twisted_ ? log(i, j) - 2 * a_(i, j) : 0; });
    first.assign(excess);
    second.assign([&](Index i, Index j) { return -log(r_ + i, r_ + j); });
    const Pack miss = first.squared_norm() + second.squared_norm();
    for (int round = 0; round < 2; ++round) {
      const Square e = change_of_b(first, second);
      const Square lower = lanes::product(r_, e, transposed(b_));
      second.assign([&](Index i, Index j) {
        return (lower(j, i) - lower(i, j)) * (1.0 / 12) - log(r_ + i, r_ + j);
      });
      if (!twisted_) continue;
      const Square upper = lanes::product(r_, transposed(e), b_);
      first.assign([&](Index i, Index j) {
        return excess(i, j) + (upper(i, j) - upper(j, i)) * (1.0 / 12);
      });
    }
    return miss;
  }

  // E
  Square change_of_b(const Square& first, const Square& second) const {
    Square e = lanes::product(r_, transposed(second), b_);
    if (twisted_) {
      lanes::multiply(r_, r_, r_, b_, first, lanes::onto(e.view()));
    }
    return e;
  }

  // The rotation 2 (I - G / 2)^-1 - I, which is exp G to second order.
  Square cayley(const Square& skew) const {
    Square result(
        r_, [&](Index i, Index j) { return 0.5 * lanes::identity(i, j) - 0.25 * skew(i, j); });
    invert(result);
    lanes::repeat(r_, [&](Index i) { result(i, i) -= 1; });
    return result;
  }

  // Multiplies r columns, from the given one on, by a matrix.
  template <class Size>
  [[gnu::flatten]] void turn(lanes::Square<Size>& whole, Index left, const Square& by) const {
    for (Index top = 0; top < whole.side(); top += r_) {
      const Square old(r_, [&](Index i, Index j) { return whole(top + i, left + j); });
      lanes::multiply(r_, r_, r_, old, by,
                      lanes::into(lanes::entries(&whole(top, left), whole.side())));
    }
  }

  bool twisted_;
  const double* x_;
  Rank r_;
  lanes::Frames<Index, Rank> y_;
  lanes::Square<Side> rotation_;
  Square n_{r_};
  Square a_{r_};
  Square b_{r_};
};

}  // namespace stiefel
