// The set-up rounds: counts, the mean, and the model of biases alone.
#pragma once

#include "shard.hpp"

namespace completion {

struct Census {
  mf::Vector counts;      // Of each item's ratings.
  mf::Vector fit_counts;  // Of those that are not held out.
  double mean;
  double deviation;
  double repeated_pairs;

  // Merges repeats, holds ratings out by `chosen(shard, user, item)` if asked, and counts.
  template <class Chosen>
  static Census take(const Workshop& workshop, Index items, bool holds_out, Chosen chosen) {
    enum { repeats, total, scatter, squared_means, first_count };
    const mf::Vector sums = workshop.sum(first_count + 2 * items, [&](Shard& shard, auto message) {
      Ratings& ratings = shard.ratings;
      const auto repeated = static_cast<double>(ratings.merge_repeats(items));
      if (holds_out) {
        ratings.hold_out([&](Index user, Index item) { return chosen(shard.code_of(user), item); });
      }
      // About the first rating, so that equal ratings have a variance of exactly zero.
      double origin = 0;
      ratings.visit([&](const auto* entries) { origin = entries[0].value; });
      message = ratings.sum(16 * items, message.size(), [&](Index first, Index last, auto own) {
        ratings.visit([&](const auto* entries) {
          for (Index user = first; user < last; ++user) {
            double sum = 0;
            double sum_of_squares = 0;
            for (Index i = ratings.begin(user); i < ratings.end(user); ++i) {
              const double value = entries[i].value - origin;
              sum += value;
              sum_of_squares += value * value;
              ++own[first_count + entries[i].item + (i < ratings.fit_end(user) ? 0 : items)];
            }
            own[total] += sum;
            own[scatter] += sum_of_squares;
          }
        });
      });
      const double count = message.tail(2 * items).sum();
      const double own_mean = origin + message[total] / count;
      message[scatter] -= message[total] * message[total] / count;
      message[total] = count * own_mean;
      message[squared_means] = count * own_mean * own_mean;
      message[repeats] = repeated;
    });
    const mf::Vector fit_counts = sums.segment(first_count, items);
    const double count = sums.tail(2 * items).sum();
    const double mean = sums[total] / count;
    // The spread of the shards' means counts only where it rises above its own rounding.
    const double between = sums[squared_means] / count - mean * mean * (1 + 64 * mf::epsilon);
    return {fit_counts + sums.tail(items), fit_counts, mean,
            std::sqrt(std::max(sums[scatter] / count, 0.0) + std::max(between, 0.0)),
            sums[repeats]};
  }
};

// Ratings as mean + b_i + c_k with a ridge on both, by alternating between users and items.
class Baseline {
 public:
  Baseline(const Settings& settings, const Census& census)
      : settings_(settings), counts_(census.counts), biases_(mf::Vector::Zero(counts_.size())) {}

  const mf::Vector& item_biases() const { return biases_; }

  // The squared error on the test rows before the last sweep, and how far that sweep moved.
  double test_error() const { return test_error_; }
  double change() const { return change_; }

  // One round.
  void sweep(const Workshop& workshop) {
    const Index items = biases_.size();
    const mf::Vector offsets = biases_.array() + settings_.mean;
    const mf::Vector sums = workshop.sum(items + 1, [&](const Shard& shard, auto message) {
      message = shard.ratings.sum(16 * items, items + 1, [&](Index first, Index last, auto own) {
        for (Index user = first; user < last; ++user) {
          own[items] += test_error(shard, user, add_user(shard.ratings, user, offsets, own.data()));
        }
        if (last == shard.ratings.users() && first < last) own[items] += test_error(shard, last, 0);
      });
    });
    const mf::Vector next = sums.head(items).array() / (counts_.array() + bias_prior);
    change_ = std::sqrt((next - biases_).cwiseAbs2().dot(counts_) / counts_.sum());
    biases_ = next;
    test_error_ = sums[items];
  }

 private:
  // Adds what the user's bias leaves of each rating to its item's sum, and returns that bias.
  double add_user(const Ratings& ratings, Index user, const mf::Vector& offsets,
                  double* sums) const {
    double bias = 0;
    ratings.visit([&](const auto* entries) {
      const auto* first = entries + ratings.begin(user);
      const auto* last = entries + ratings.end(user);
      for (const auto* entry = first; entry != last; ++entry)
        bias += entry->value - offsets[entry->item];
      bias /= static_cast<double>(last - first) + bias_prior;
      const double known = settings_.mean + bias;
      for (const auto* entry = first; entry != last; ++entry)
        sums[entry->item] += entry->value - known;
    });
    return bias;
  }

  double test_error(const Shard& shard, Index user, double bias) const {
    double total = 0;
    if (user >= shard.test.users()) return total;
    shard.test.visit([&](const auto* entries) {
      for (Index i = shard.test.begin(user); i < shard.test.end(user); ++i) {
        const double item_bias = entries[i].item < biases_.size() ? biases_[entries[i].item] : 0;
        total += std::pow(settings_.clip(settings_.mean + bias + item_bias) - entries[i].value, 2);
      }
    });
    return total;
  }

  Settings settings_;
  mf::Vector counts_;
  mf::Vector biases_;
  double test_error_ = 0;
  double change_ = mf::infinity;
};

}  // namespace completion
