// Who sends which coefficients in how many bits. It depends on no data, so no shard is told it.
#pragma once

#include <algorithm>
#include <queue>
#include <vector>

#include "model.hpp"

namespace sequence {

struct BitBudget {
  Index bits;
  Index senders;
  Index coefficients;
  double noise_sd;  // Of a shard of the mean size.
  double signal_size;
};

// A message is an exponent, then a code for each coefficient of one block. The exponent widens all
// of its ranges until nothing is clipped; its last value says that no width was enough.
struct BitPlan {
  int exponent_bits;
  double growth;        // Of the signal ranges, for each step of the exponent.
  double noise_margin;  // In standard deviations: a longer message has more extreme noise.
  Array signal_ranges;  // Coefficient i is expected within this, plus the margin, of 0.
  Eigen::ArrayXi bits;  // Of each coefficient.
  std::vector<Index> starts = {};  // Of each block, and the end of the last.
  std::vector<Index> blocks = {};  // Of each sender.
  Index longest = 0;               // Message, in bits.

  // The margin grows slowly, so that a large signal leaves its small coefficients a fine step.
  double range(Index i, double noise_sd, int exponent = 0) const {
    return std::pow(growth, exponent) * signal_ranges[i] +
           (1 + exponent / 2.0) * noise_margin * noise_sd;
  }

  double step(Index i, double noise_sd, int exponent = 0) const {
    return 2 * range(i, noise_sd, exponent) / (std::exp2(bits[i]) - 1);
  }
};

namespace detail {

// Codes whose step is about 2^-fineness of twice the noise, in blocks that fill the budget.
inline BitPlan cut_blocks(const BitBudget& budget, const Array& signal_ranges, int fineness) {
  const int exponent_bits = budget.bits >= 128 ? 5 : budget.bits >= 24 ? 3 : 2;
  const Index room = budget.bits - exponent_bits;
  const auto longest_block = static_cast<double>(std::min(room, budget.coefficients));
  BitPlan plan{exponent_bits,
               exponent_bits == 5   ? 2.0
               : exponent_bits == 3 ? 3.0
                                    : 4.0,
               0.3 + std::sqrt(2 * std::log(longest_block + 1)), signal_ranges,
               Eigen::ArrayXi(budget.coefficients)};
  Index used = room;
  for (Index i = 0; i < budget.coefficients; ++i) {
    const double levels = plan.range(i, budget.noise_sd) / budget.noise_sd;
    plan.bits[i] = static_cast<int>(
        std::clamp<Index>(std::lround(std::log2(levels)) + fineness, 1, std::min<Index>(room, 50)));
    if (used + plan.bits[i] > room) {
      plan.starts.push_back(i);
      used = 0;
    }
    used += plan.bits[i];
    plan.longest = std::max(plan.longest, exponent_bits + used);
  }
  plan.starts.push_back(budget.coefficients);
  return plan;
}

// A prior to do well under, and how much its risk counts.
struct Aim {
  Array precisions;
  double weight;
};

// Gives each sender in turn the block that lowers the risk sum_i 1 / (t_i + p_i) most, where t_i is
// the precision received. The risk is convex in each block's senders, so this is the optimum.
inline double assign_senders(BitPlan& plan, const BitBudget& budget, const std::vector<Aim>& aims) {
  Array worth(budget.coefficients);  // The precision of one code: dither adds step^2 / 12.
  for (Index i = 0; i < worth.size(); ++i) {
    worth[i] = 1 / (std::pow(budget.noise_sd, 2) + std::pow(plan.step(i, budget.noise_sd), 2) / 12);
  }
  const auto risk = [&](Index block, double copies) {
    const Index first = plan.starts[block];
    const Index count = plan.starts[block + 1] - first;
    double total = 0;
    for (const Aim& aim : aims) {
      total += (aim.weight / (copies * worth + aim.precisions)).segment(first, count).sum();
    }
    return total;
  };
  Array copies = Array::Zero(std::ssize(plan.starts) - 1);
  std::priority_queue<std::pair<double, Index>> gains;
  const auto offer = [&](Index block) {
    gains.emplace(risk(block, copies[block]) - risk(block, copies[block] + 1), block);
  };
  for (Index block = 0; block < copies.size(); ++block) offer(block);
  for (Index sender = 0; sender < budget.senders; ++sender) {
    const Index block = gains.top().second;
    gains.pop();
    plan.blocks.push_back(block);
    ++copies[block];
    offer(block);
  }
  double total = 0;
  for (Index block = 0; block < copies.size(); ++block) total += risk(block, copies[block]);
  return total;
}

inline std::pair<BitPlan, double> best_plan(const BitBudget& budget, double range_alpha,
                                            const std::vector<Aim>& aims) {
  std::pair<BitPlan, double> best{BitPlan(), mf::infinity};
  const Array signal_ranges =
      2 * budget.signal_size * prior_precisions(range_alpha, budget.coefficients).rsqrt();
  for (const int fineness : {-2, -1, 0, 1, 2, 3, 5, 8}) {
    BitPlan plan = cut_blocks(budget, signal_ranges, fineness);
    const double risk = assign_senders(plan, budget, aims);
    if (risk < best.second) best = {std::move(plan), risk};
  }
  return best;
}

}  // namespace detail

inline BitPlan plan_for_alpha(const BitBudget& budget, double alpha) {
  return detail::best_plan(budget, alpha, {{prior_precisions(alpha, budget.coefficients), 1}})
      .first;
}

// For an alpha that will be tuned on what arrives: the least total, over rough and smooth priors,
// of the risk relative to that of the prior's own best plan.
inline BitPlan plan_for_any_alpha(const BitBudget& budget) {
  std::vector<detail::Aim> aims;
  for (const double alpha : {0.5, 1.0, 1.5, 2.0, 3.0}) {
    const Array precisions = prior_precisions(alpha, budget.coefficients);
    aims.push_back({precisions, 1 / detail::best_plan(budget, alpha, {{precisions, 1}}).second});
  }
  return detail::best_plan(budget, 1, aims).first;
}

}  // namespace sequence
