// Synthetic ratings in which no pair is repeated.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "manifork/export/generator.hpp"

namespace completion {

// Each user has a number of slots that falls as a power of their place. A user's slots divide the
// items into ranges that widen, and each slot draws from its own. Rows visit the slots in a
// scattered order, and a quarter more slots than rows leaves distinct pairs for held-out data.
class RatingsGenerator {
  using Index = mf::Index;

 public:
  static constexpr const char* table = MF_GENERATOR ":ratings";

  explicit RatingsGenerator(const mf::Context& context)
      : users_(context.integer("users"), context.integer("rank") + 1),
        items_(context.integer("items"), users_.cols()),
        mean_(context.number("mean")),
        noise_sd_(context.number("noise_sd")),
        stars_(context.flag("stars")) {
    const Index rows = context.integer("rows");
    const Index pairs = users_.rows() * items_.rows();
    if (rows > pairs) {
      throw mf::bad_input("expected at most users x items = ", pairs, " rows, found ", rows);
    }
    share_slots(std::min(pairs, rows + rows / 4));
    slot_step_ = scattering_step(ends_.back());
    item_step_ = scattering_step(items_.rows());

    mf::Random random(context.seed());
    random.fill_normal(users_.data(), users_.size());
    random.fill_normal(items_.data(), items_.size());
    const Index rank = users_.cols() - 1;
    mf::Vector scales(rank);
    for (Index j = 0; j < rank; ++j) scales[j] = std::pow(context.number("decay"), j);
    scales *= context.number("signal_sd") / scales.norm();
    for (Index j = 0; j < rank; ++j) users_.col(j) *= scales[j];
    users_.col(rank) *= context.number("bias_sd");
    items_.col(rank) *= context.number("bias_sd");
    context.report("noise_sd", noise_sd_);
  }

  static mf::Shape row_shape() { return mf::Shape(3); }

  void generate(mf::Random& random, Index first, mf::BatchSpan rows) const {
    const mf::Vector uniforms = random.uniform(rows.rows());
    const mf::Vector noise = random.normal(rows.rows());
    const Index rank = users_.cols() - 1;
    for (Index i = 0; i < rows.rows(); ++i) {
      const Index slot = times_modulo(first + i, slot_step_, ends_.back());
      const Index user = std::upper_bound(ends_.begin(), ends_.end(), slot) - ends_.begin() - 1;
      const Index slots = ends_[user + 1] - ends_[user];
      const Index low = range_start(slot - ends_[user], slots);
      const auto width = static_cast<double>(range_start(slot - ends_[user] + 1, slots) - low);
      const Index popular = low + static_cast<Index>(uniforms[i] * width);
      const Index item = times_modulo(popular, item_step_, items_.rows());
      double rating = mean_ + users_(user, rank) + items_(item, rank) + noise_sd_ * noise[i];
      for (Index j = 0; j < rank; ++j) rating += users_(user, j) * items_(item, j);
      rows.row(i) << static_cast<double>(user + 1), static_cast<double>(item + 1),
          stars_ ? std::clamp(std::round(rating), 1.0, 5.0) : rating;
    }
  }

 private:
  static Index times_modulo(Index a, Index b, Index modulus) {
    return static_cast<Index>(__extension__(static_cast<__int128>(a) * b % modulus));
  }

  // Multiples of it visit every remainder, each far from those just before.
  static Index scattering_step(Index count) {
    auto step = static_cast<Index>(0.618033988749895 * static_cast<double>(count));
    while (std::gcd(step, count) != 1) ++step;
    return step;
  }

  // The k-th most popular item is rated about k^(-2/3) times as often as the first.
  Index range_start(Index slot, Index slots) const {
    const double place = static_cast<double>(slot) / static_cast<double>(slots);
    return slot +
           static_cast<Index>(static_cast<double>(items_.rows() - slots) * place * place * place);
  }

  void share_slots(Index wanted) {
    mf::Vector activity(users_.rows());
    for (Index user = 0; user < users_.rows(); ++user) activity[user] = std::pow(user + 1, -0.6);
    const auto most = static_cast<double>(items_.rows());
    const auto slots_at = [&](double scale) { return (scale * activity.array()).ceil().min(most); };
    double low = 0;
    double high = most / activity.minCoeff();
    for (int halvings = 0; halvings < 50; ++halvings) {
      const double middle = (low + high) / 2;
      (slots_at(middle).sum() < static_cast<double>(wanted) ? low : high) = middle;
    }
    const mf::Vector slots = slots_at(high);
    for (const double count : slots) ends_.push_back(ends_.back() + static_cast<Index>(count));
  }

  mf::Batch users_;  // Factors, then the bias.
  mf::Batch items_;
  double mean_;
  double noise_sd_;
  bool stars_;
  std::vector<Index> ends_{0};
  Index slot_step_ = 1;
  Index item_step_ = 1;
};

}  // namespace completion
