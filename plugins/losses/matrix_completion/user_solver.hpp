// Solves one user's least squares and scatters the gradient, in floats or doubles.
#pragma once

#include <array>

#include "manifork/simd.hpp"
#include "ratings.hpp"
#include "settings.hpp"

namespace completion {

namespace hn = mf::simd::hn;

// A row for each item, padded to whole vectors: z_i, then minus the item's offset. Adding a rating
// there makes it the target, so one Gram matrix holds both sides of the normal equations. A last
// row stands for any item that the model has not seen.
template <class Real>
class ItemTable {
 public:
  static constexpr auto lanes = static_cast<Index>(hn::MaxLanes(hn::ScalableTag<Real>()));

  // `factors` has a row of settings.width() for each item.
  ItemTable(const Settings& settings, mf::BatchView factors, const mf::Vector& fixed_biases)
      : items_(factors.rows()),
        stride_(settings.width() / lanes * lanes + lanes),
        rows_(mf::allocate<Real>((items_ + 2) * stride_)) {
    std::fill_n(rows_.get(), (items_ + 2) * stride_, Real{0});
    for (Index item = 0; item <= items_; ++item) {
      Real* z = &rows_[item * stride_];
      double offset = settings.mean;
      if (item < items_) {
        for (Index j = 0; j < settings.rank; ++j) z[j] = static_cast<Real>(factors(item, j));
        offset += settings.joint_biases() ? factors(item, settings.rank) : fixed_biases[item];
      }
      if (settings.joint_biases()) z[settings.rank] = 1;
      z[settings.width()] = static_cast<Real>(-offset);
    }
  }

  Index items() const { return items_; }
  Index stride() const { return stride_; }
  const Real* rows() const { return rows_.get(); }

 private:
  Index items_;
  Index stride_;
  mf::Buffer<Real> rows_;
};

// `vectors` is the stride in vectors if that is known when compiling, or else 0.
template <class Real, Index vectors = 0>
class UserSolver {
 public:
  UserSolver(const Settings& settings, const ItemTable<Real>& table)
      : settings_(settings),
        table_(table),
        width_(settings.width()),
        system_(mf::allocate<Real>((width_ + most_rows + 4) * stride())),
        solution_(&system_[(width_ + most_rows) * stride()]),
        target_lane_(solution_ + stride()),
        partner_(target_lane_ + stride()),
        pivots_(partner_ + stride()) {
    std::fill_n(solution_, 3 * stride(), Real{0});
    target_lane_[width_] = 1;
    if (settings.joint_biases()) partner_[settings.rank] = 1;
  }

  // `gradient`, if given, is where scatter() will write; its rows are fetched meanwhile.
  template <class Value>
  void solve(const Entry<Value>* entries, Index count, const Real* gradient = nullptr) {
    reserve(count);
    fixed_bias_ = 0;
    const Real* upcoming = gradient != nullptr ? gradient : table_.rows();
    const auto gather = [=, items = table_.rows(), tile = tile_.get(), step = stride(),
                         target_lane = load(target_lane_ + stride() - lanes)](Index i) {
      const Index last = (vectors > 0 ? vectors * lanes : step) - lanes;
      const Index offset = entries[i].item * (last + lanes);
      __builtin_prefetch(items + entries[std::min(i + 16, count - 1)].item * (last + lanes));
      __builtin_prefetch(upcoming + offset);
      __builtin_prefetch(entries + i + 256);
      const Real* z = items + offset;
      Real* out = tile + i * (last + lanes);
      for (Index j = 0; j < last; j += lanes) hn::Store(load(z + j), tag, out + j);
      const auto rating = hn::Set(tag, static_cast<Real>(entries[i].value));
      const auto with_target = hn::MulAdd(rating, target_lane, load(z + last));
      hn::Store(with_target, tag, out + last);
      return Row{z, with_target};
    };
    const bool fixed_biases = settings_.biases && !settings_.joint_biases();
    if (vectors == 1 && width_ <= most_rows && !fixed_biases) {
      multiply(0, 0, gather);  // In one loop, so that the products hide the wait for memory.
    } else {
      for (Index i = 0; i < count; ++i) gather(i);
      if (fixed_biases) remove_user_bias();
      for (Index row = 0; row < width_; row += most_rows) {
        for (Index column = row / lanes * lanes; column < stride(); column += lanes) {
          multiply(row, column, [=, tile = tile_.get(), step = stride()](Index i) {
            return Row{tile + i * step + row, load(tile + i * step + column)};
          });
        }
      }
    }
    eliminate();
    std::copy_n(solution_, settings_.rank, partner_);
  }

  // u, of settings.width() numbers and then zeros.
  const Real* solution() const { return solution_; }
  double bias() const { return settings_.joint_biases() ? solution_[settings_.rank] : fixed_bias_; }

  double predict(Index item) const {
    const Real* z = table_.rows() + std::min(item, table_.items()) * stride();
    return hn::GetLane(hn::SumOfLanes(tag, dots<1>(z))) + fixed_bias_ - z[width_];
  }

  struct Errors {
    double squares = 0;  // Of the residuals.
    double loss = 0;     // With the user's penalty.
  };

  // Adds (gram_scale * prediction - target) p to the row of each item that was just solved for.
  template <class Value>
  Errors scatter(const Entry<Value>* entries, Real* gradient) {
    double penalty = 0;
    for (Index j = 0; j < width_; ++j) penalty += ridge(j) * solution_[j] * solution_[j];
    const auto shrink = static_cast<Real>(1 - settings_.gram_scale());
    const auto first_partner = load(partner_);
    auto squares = hn::Zero(tag);
    Real predicted_squares = 0;
    solution_[width_] = -1;
    for (Index first = 0; first < count_; first += lanes) {
      const Index count = std::min(lanes, count_ - first);
      const auto errors =
          hn::IfThenElseZero(hn::FirstN(tag, count), dots<lanes>(&tile_[first * stride()]));
      squares = hn::MulAdd(errors, errors, squares);
      alignas(64) std::array<Real, lanes> factors;
      hn::Store(errors, tag, factors.data());
      for (Index i = 0; shrink != 0 && i < count; ++i) {
        const Real prediction = factors[i] + tile_[(first + i) * stride() + width_];
        predicted_squares += prediction * prediction;
        factors[i] -= shrink * prediction;
      }
      for (Index i = 0; i < count; ++i) {
        Real* row = gradient + entries[first + i].item * stride();
        hn::Store(hn::MulAdd(hn::Set(tag, factors[i]), first_partner, load(row)), tag, row);
        if (vectors != 1) axpy(factors[i], partner_, row, lanes);
      }
    }
    solution_[width_] = 0;
    const double total = hn::GetLane(hn::SumOfLanes(tag, squares));
    return {total, (total + penalty - shrink * predicted_squares) / 2};
  }

  // moments += weight p p^T, on rows of the table's stride.
  void add_outer(Real weight, Real* moments) const {
    for (Index i = 0; i < width_; ++i) {
      axpy(weight * partner_[i], partner_, moments + i * stride(), 0);
    }
  }

 private:
  static constexpr hn::ScalableTag<Real> tag{};
  static constexpr Index lanes = ItemTable<Real>::lanes;
  static constexpr Index most_rows = 12;  // Of the Gram matrix in registers at once.

  using Lanes = hn::Vec<decltype(tag)>;

  struct Row {
    const Real* down;
    Lanes across;
  };

  Index stride() const { return vectors > 0 ? vectors * lanes : table_.stride(); }
  static auto load(const Real* values) { return hn::Load(tag, values); }

  double ridge(Index j) const {
    return j < settings_.rank ? settings_.ridge(static_cast<double>(count_))
                              : settings_.bias_ridge();
  }

  // The products of `rows` rows with the solution, each spread over lanes / rows lanes. Halving
  // many sums together takes a third of the shuffles that summing each alone would.
  template <Index rows>
  HWY_INLINE Lanes dots(const Real* z) const {
    if constexpr (rows == 1) {
      auto sum = load(z) * load(solution_);
      for (Index j = lanes; j < stride(); j += lanes)
        sum = hn::MulAdd(load(z + j), load(solution_ + j), sum);
      return sum;
    } else {
#if HWY_TARGET != HWY_SCALAR
      const Lanes lower = dots<rows / 2>(z);
      const Lanes upper = dots<rows / 2>(z + rows / 2 * stride());
      return hn::ConcatEven(tag, upper, lower) + hn::ConcatOdd(tag, upper, lower);
#endif
    }
  }

  void axpy(Real factor, const Real* x, Real* y, Index from) const {
    for (Index j = vectors == 1 ? 0 : from / lanes * lanes; j < stride(); j += lanes) {
      hn::Store(hn::MulAdd(hn::Set(tag, factor), load(x + j), load(y + j)), tag, y + j);
    }
  }

  // Whole vectors of rows are read, also past the last.
  void reserve(Index count) {
    count_ = count;
    if (count < capacity_) return;
    capacity_ = 2 * count + 1;
    const Index size = (capacity_ + lanes) * stride() + most_rows;
    tile_ = mf::allocate<Real>(size);
    std::fill_n(tile_.get(), size, Real{0});
  }

  void remove_user_bias() {
    for (Index i = 0; i < count_; ++i) fixed_bias_ += tile_[i * stride() + width_];
    fixed_bias_ /= static_cast<double>(count_) + bias_prior;
    for (Index i = 0; i < count_; ++i)
      tile_[i * stride() + width_] -= static_cast<Real>(fixed_bias_);
  }

  // A block of the Gram matrix: the sum over ratings of the outer products of row_of(rating).
  template <class RowOf>
  void multiply(Index row, Index column, RowOf row_of) {
    if (width_ - row > 8) return multiply<most_rows>(row, column, row_of);
    if (width_ - row > 4) return multiply<8>(row, column, row_of);
    multiply<4>(row, column, row_of);
  }

  template <Index rows, class RowOf>
  void multiply(Index row, Index column, RowOf row_of) {
    std::array<Lanes, rows> sums;
    sums.fill(hn::Zero(tag));
    for (Index i = 0, count = count_; i < count; ++i) {
      const Row z = row_of(i);
      for (Index k = 0; k < rows; ++k)
        sums[k] = hn::MulAdd(hn::Set(tag, z.down[k]), z.across, sums[k]);
    }
    const auto scale =
        hn::IfThenElse(load(target_lane_ + column) == hn::Zero(tag),
                       hn::Set(tag, static_cast<Real>(settings_.gram_scale())), hn::Set(tag, 1));
    for (Index k = 0; k < rows; ++k) {
      hn::Store(sums[k] * scale, tag, &system_[(row + k) * stride() + column]);
    }
  }

  // Gaussian elimination on the upper triangle, with the right side as one more column. A pivot
  // that rounding may account for belongs to a direction that the ratings say nothing of, and that
  // coordinate is set to zero.
  void eliminate() {
    constexpr Real negligible = 1000 * std::numeric_limits<Real>::epsilon();
    for (Index j = 0; j < width_; ++j) pivots_[j] = negligible * system_[j * stride() + j];
    const auto factor_ridge = static_cast<Real>(ridge(0));
    for (Index j = 0; j < width_; ++j) {
      const Real* row = &system_[j * stride()];
      const Real pivot = row[j] + (j < settings_.rank ? factor_ridge : static_cast<Real>(ridge(j)));
      const Real inverse = pivots_[j] = pivot > std::abs(pivots_[j]) ? 1 / pivot : 0;
      for (Index i = j + 1; i < width_; ++i)
        axpy(-row[i] * inverse, row, &system_[i * stride()], i);
    }
    for (Index j = 0; j < width_; ++j) solution_[j] = system_[j * stride() + width_];
    for (Index j = width_ - 1; j >= 0; --j) {
      const Real known = solution_[j] *= pivots_[j];
      for (Index i = 0; i < j; ++i) solution_[i] -= system_[i * stride() + j] * known;
    }
  }

  const Settings& settings_;
  const ItemTable<Real>& table_;
  Index width_;
  mf::Buffer<Real> system_;
  Real* solution_;
  Real* target_lane_;  // 1 at the target, 0 elsewhere.
  Real* partner_;      // p = (w, 1), which an item's (v, b) multiplies.
  Real* pivots_;
  mf::Buffer<Real> tile_;  // The user's item rows, with their targets.
  Index capacity_ = 0;
  Index count_ = 0;
  double fixed_bias_ = 0;
};

}  // namespace completion
