// The items' side of the model, laid out for the users' least squares.
#pragma once

#include <numeric>
#include <vector>

#include "manifork/memory.hpp"
#include "manifork/simd.hpp"
#include "settings.hpp"

namespace completion {

namespace hn = mf::simd::hn;

inline std::vector<int32_t> all_items(Index count) {
  std::vector<int32_t> items(count);
  std::iota(items.begin(), items.end(), 0);
  return items;
}

// A row for each item, padded to whole vectors: z_i, then minus the item's offset. Adding a rating
// there makes it the target, so one Gram matrix holds both sides of the normal equations. A last
// row stands for any item that the model has not seen.
template <class Real>
class ItemTable {
 public:
  static constexpr auto lanes = static_cast<Index>(hn::MaxLanes(hn::ScalableTag<Real>()));

  // `factors` has a row of settings.width() for each item. Only the `needed` rows are filled.
  ItemTable(const Settings& settings, mf::BatchView factors, const mf::Vector& fixed_biases,
            const std::vector<int32_t>& needed)
      : items_(factors.rows()),
        stride_(settings.width() / lanes * lanes + lanes),
        rows_(mf::allocate<Real>((items_ + 2) * stride_)) {
    const auto start_row = [&](Index item, double bias) {
      Real* z = &rows_[item * stride_];
      clear(z);
      if (settings.joint_biases()) z[settings.rank] = 1;
      z[settings.width()] = static_cast<Real>(-(settings.mean + bias));
      return z;
    };
    for (const Index item : needed) {
      Real* z = start_row(
          item, settings.joint_biases() ? factors(item, settings.rank) : fixed_biases[item]);
      for (Index j = 0; j < settings.rank; ++j) z[j] = static_cast<Real>(factors(item, j));
    }
    start_row(items_, 0);
  }

  ItemTable(const Settings& settings, mf::BatchView factors, const mf::Vector& fixed_biases)
      : ItemTable(settings, factors, fixed_biases, all_items(factors.rows())) {}

  Index items() const { return items_; }
  Index stride() const { return stride_; }
  const Real* rows() const { return rows_.get(); }

  // Zeroes a row of this stride.
  void clear(Real* row) const {
    hn::Store(hn::Zero(tag), tag, row);
    for (Index j = lanes; j < stride_; j += lanes) hn::Store(hn::Zero(tag), tag, row + j);
  }

 private:
  static constexpr hn::ScalableTag<Real> tag{};

  Index items_;
  Index stride_;
  mf::Buffer<Real> rows_;
};

}  // namespace completion
