// Solves the users' least squares and scatters the gradient, in floats or doubles.
#pragma once

#include <array>

#include "ratings.hpp"
#include "systems.hpp"

namespace completion {

// `vectors` is the table's stride in vectors if that is known when compiling, or else 0.
template <class Real, Index vectors = 0>
class UserSolver {
 public:
  UserSolver(const Settings& settings, const ItemTable<Real>& table)
      : settings_(settings),
        table_(table),
        width_(settings.width()),
        systems_(width_, stride()),
        target_lane_(mf::allocate<Real>(stride())),
        partner_(mf::allocate<Real>(stride())) {
    for (Index j = 0; j < stride(); ++j) target_lane_[j] = j == width_ ? 1 : 0;
  }

  // Solves for the users [first, last) from the ratings that are not held out, and calls use(user)
  // for each. `gradient`, if given, is where scatter() will write; its rows are fetched meanwhile.
  template <class Value, class Use>
  void solve(const Ratings& ratings, const Entry<Value>* entries, Index first, Index last,
             const Real* gradient, Use use) {
    while (first < last) {
      // A user for each lane, or fewer whose ratings already dwarf the solve and fill the cache.
      Index users = 0;
      Index rows = 0;
      for (; users < std::min(lanes, last - first) && rows < 64 * width_; ++users) {
        batch_[users] = {rows, ratings.fit_end(first + users) - ratings.begin(first + users), 0};
        rows += batch_[users].count;
      }
      reserve(rows);
      for (Index k = 0; k < users; ++k) {
        form_system(k, entries + ratings.begin(first + k), gradient);
      }
      systems_.solve();
      for (Index k = 0; k < users; ++k, ++first) {
        select(k);
        use(first);
      }
    }
  }

  // Turns to a user with no ratings.
  void select_unknown() {
    batch_[0] = {};
    std::fill_n(systems_.solution(0), stride(), Real{0});
    select(0);
  }

  // The rest is about the user who is being used.

  // u, of settings.width() numbers and then zeros.
  const Real* solution() const { return solution_; }
  double bias() const {
    return settings_.joint_biases() ? solution_[settings_.rank] : user_.fixed_bias;
  }

  double predict(Index item) const {
    const Real* z = table_.rows() + std::min(item, table_.items()) * stride();
    return hn::GetLane(hn::SumOfLanes(tag, dots<1>(z, solution_))) + user_.fixed_bias - z[width_];
  }

  struct Errors {
    double squares = 0;  // Of the residuals.
    double loss = 0;     // With the user's penalty.
  };

  // Adds (gram_scale * prediction - target) p to the row of each item that the user rated.
  template <class Value>
  Errors scatter(const Entry<Value>* entries, Real* gradient) {
    Lanes penalty = hn::Zero(tag);
    const auto ridge = static_cast<Real>(settings_.ridge(static_cast<double>(user_.count)));
    const auto bias_ridge = static_cast<Real>(bias_ridge_);
    for (Index j = 0; j < stride(); j += lanes) {
      const Lanes u = load(solution_ + j);
      penalty +=
          hn::IfThenElse(factor_lanes(j), hn::Set(tag, ridge), hn::Set(tag, bias_ridge)) * u * u;
      hn::Store(u - load(&target_lane_[j]), tag, solution_ + j);  // Products are then residuals.
    }
    const auto shrink = static_cast<Real>(1 - settings_.gram_scale());
    const Lanes first_partner = load(partner_.get());
    const Real* tile = &tile_[user_.first * stride()];
    const Index ratings = user_.count;
    Lanes squares = hn::Zero(tag);
    Real predicted_squares = 0;
    for (Index first = 0; first < ratings; first += lanes) {
      const Index count = std::min(lanes, ratings - first);
      const Lanes errors = hn::IfThenElseZero(hn::FirstN(tag, count),
                                              dots<lanes>(tile + first * stride(), solution_));
      squares = hn::MulAdd(errors, errors, squares);
      alignas(64) std::array<Real, lanes> factors;
      hn::Store(errors, tag, factors.data());
      for (Index i = 0; shrink != 0 && i < count; ++i) {
        const Real prediction = factors[i] + tile[(first + i) * stride() + width_];
        predicted_squares += prediction * prediction;
        factors[i] -= shrink * prediction;
      }
      for (Index i = 0; i < count; ++i) {
        Real* row = gradient + entries[first + i].item * stride();
        hn::Store(hn::MulAdd(hn::Set(tag, factors[i]), first_partner, load(row)), tag, row);
        if (vectors != 1) axpy(factors[i], partner_.get(), row, lanes);
      }
    }
    for (Index j = 0; j < stride(); j += lanes) {
      hn::Store(load(solution_ + j) + load(&target_lane_[j]), tag, solution_ + j);
    }
    const double total = hn::GetLane(hn::SumOfLanes(tag, squares));
    const double penalties = hn::GetLane(hn::SumOfLanes(tag, penalty));
    return {total, (total + penalties - shrink * predicted_squares) / 2};
  }

  // moments += weight p p^T, on rows of the table's stride.
  void add_outer(Real weight, Real* moments) const {
    for (Index i = 0; i < width_; ++i) {
      axpy(weight * partner_[i], partner_.get(), moments + i * stride(), 0);
    }
  }

 private:
  static constexpr hn::ScalableTag<Real> tag{};
  static constexpr Index lanes = ItemTable<Real>::lanes;
  static constexpr Index most_rows = 12;  // Of the Gram matrix in registers at once.

  using Lanes = hn::Vec<decltype(tag)>;

  struct User {
    Index first;  // Of their rows in the tile.
    Index count;
    double fixed_bias;
  };

  struct Row {
    const Real* down;
    Lanes across;
  };

  Index stride() const { return vectors > 0 ? vectors * lanes : table_.stride(); }
  static auto load(const Real* values) { return hn::Load(tag, values); }

  // Which lanes from column j on hold factors, and not the bias.
  auto factor_lanes(Index j) const {
    return hn::FirstN(tag, static_cast<size_t>(std::max<Index>(settings_.rank - j, 0)));
  }

  void select(Index k) {
    user_ = batch_[k];
    solution_ = systems_.solution(k);
    for (Index j = 0; j < stride(); j += lanes) {
      // A joint bias is the last unknown, and its partner is 1.
      const auto unknowns = hn::FirstN(tag, static_cast<size_t>(width_ - j));
      const Lanes ones = hn::IfThenElseZero(unknowns, hn::Set(tag, 1));
      hn::Store(hn::IfThenElse(factor_lanes(j), load(solution_ + j), ones), tag, &partner_[j]);
    }
  }

  // The products of `rows` rows with u, each spread over lanes / rows lanes. Halving
  // many sums together takes a third of the shuffles that summing each alone would.
  template <Index rows>
  HWY_INLINE Lanes dots(const Real* z, const Real* u) const {
    if constexpr (rows == 1) {
      auto sum = load(z) * load(u);
      for (Index j = lanes; j < stride(); j += lanes)
        sum = hn::MulAdd(load(z + j), load(u + j), sum);
      return sum;
    } else {
#if HWY_TARGET != HWY_SCALAR
      const Lanes lower = dots<rows / 2>(z, u);
      const Lanes upper = dots<rows / 2>(z + rows / 2 * stride(), u);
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
  void reserve(Index rows) {
    if (rows < capacity_) return;
    capacity_ = rows + rows / 2 + 1;
    const Index size = (capacity_ + lanes) * stride() + most_rows;
    tile_ = mf::allocate<Real>(size);
    std::fill_n(tile_.get(), size, Real{0});
  }

  // Gathers user k's rows, and forms their normal equations.
  template <class Value>
  void form_system(Index k, const Entry<Value>* entries, const Real* gradient) {
    const Index count = batch_[k].count;
    Real* tile = &tile_[batch_[k].first * stride()];
    const Real* upcoming = gradient != nullptr ? gradient : table_.rows();
    const auto gather = [=, items = table_.rows(), step = stride(),
                         target_lane = load(&target_lane_[stride() - lanes])](Index i) {
      const Index last = (vectors > 0 ? vectors * lanes : step) - lanes;
      const Index offset = entries[i].item * (last + lanes);
      __builtin_prefetch(items + entries[i + Ratings::slack].item * (last + lanes));
      __builtin_prefetch(upcoming + offset, 0, 2);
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
      multiply(k, 0, 0, gather);  // In one loop, so that the products hide the wait for memory.
    } else {
      for (Index i = 0; i < count; ++i) gather(i);
      if (fixed_biases) batch_[k].fixed_bias = remove_user_bias(tile + width_, count);
      for (Index row = 0; row < width_; row += most_rows) {
        for (Index column = row / lanes * lanes; column < stride(); column += lanes) {
          multiply(k, row, column, [=, step = stride()](Index i) {
            return Row{tile + i * step + row, load(tile + i * step + column)};
          });
        }
      }
    }
    const auto ridge = static_cast<Real>(settings_.ridge(static_cast<double>(count)));
    for (Index j = 0; j < settings_.rank; ++j) systems_.ridge(k, j) = ridge;
    if (settings_.joint_biases())
      systems_.ridge(k, settings_.rank) = static_cast<Real>(bias_ridge_);
  }

  double remove_user_bias(Real* targets, Index count) const {
    double bias = 0;
    for (Index i = 0; i < count; ++i) bias += targets[i * stride()];
    bias /= static_cast<double>(count) + bias_prior;
    for (Index i = 0; i < count; ++i) targets[i * stride()] -= static_cast<Real>(bias);
    return bias;
  }

  // A block of user k's Gram matrix: the sum over ratings of the outer products of row_of(rating).
  // Rows that start below the block's last column are not needed.
  template <class RowOf>
  void multiply(Index k, Index row, Index column, RowOf row_of) {
    const Index rows = std::min(width_, column + lanes) - row;
    if (rows > 8) return multiply<most_rows>(k, row, column, row_of);
    if (rows > 4) return multiply<8>(k, row, column, row_of);
    multiply<4>(k, row, column, row_of);
  }

  template <Index rows, class RowOf>
  void multiply(Index k, Index row, Index column, RowOf row_of) {
    std::array<Lanes, rows> sums;
    // Unrolled, or the sums would start in memory.
#pragma GCC unroll 12
    for (Index r = 0; r < rows; ++r) sums[r] = hn::Zero(tag);
    for (Index i = 0, count = batch_[k].count; i < count; ++i) {
      const Row z = row_of(i);
      for (Index r = 0; r < rows; ++r) {
        sums[r] = hn::MulAdd(hn::Set(tag, z.down[r]), z.across, sums[r]);
      }
    }
    const Lanes scale =
        hn::IfThenElse(load(&target_lane_[column]) == hn::Zero(tag),
                       hn::Set(tag, static_cast<Real>(settings_.gram_scale())), hn::Set(tag, 1));
    Real* out = systems_.entries(k, row, column);
    const Index wanted = width_ - row;
    const Index step = stride() * lanes;
#pragma GCC unroll 12
    for (Index r = 0; r < rows; ++r) {
      if (r < wanted) hn::Store(sums[r] * scale, tag, out + r * step);
    }
  }

  const Settings& settings_;
  const ItemTable<Real>& table_;
  Index width_;
  double bias_ridge_ = settings_.bias_ridge();
  Systems<Real> systems_;
  mf::Buffer<Real> target_lane_;  // 1 at the target, 0 elsewhere.
  mf::Buffer<Real> tile_;         // The batch's item rows, with their targets.
  Index capacity_ = 0;
  std::array<User, lanes> batch_{};
  // Of the selected user.
  User user_{};
  Real* solution_ = nullptr;
  mf::Buffer<Real> partner_;  // p = (w, 1), which an item's (v, b) multiplies.
};

}  // namespace completion
