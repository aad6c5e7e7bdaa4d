// The weighted sum of geodesic distances, whose minimiser is the geometric median; or with each
// distance d below a width delta rounded off to (d^2 / delta + delta) / 2, which is Huber's loss.
//
// The sum has a kink at every data point, and one of them may be the minimum: that is so exactly if
// the point's weight outweighs the pull R of all the others. A gradient method would creep towards
// such a kink for ever, or halt beside one that is no minimum. So the sums also locate the nearest
// data point, as a mean under weights that fall steeply with distance, for a solver to jump to.
#pragma once

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "manifork/evaluation.hpp"
#include "manifork/rows.hpp"

namespace mf {

class AbsoluteDistances {
 public:
  // Sums that add up over blocks: these, then sum_i w_i log y_i / d_i, then the nearest logs.
  enum { value, mean_curvature, coincident, rounded, by_first, by_third, by_fourth, first_log };

  static Index size(const Manifold& space) { return first_log + 2 * space.size(); }

  AbsoluteDistances(const Manifold& space, VectorView point, double delta = 0)
      : space_(space),
        point_(point),
        same_point_(std::max(64 * resolution(space, point), 1e-60)),
        delta_(delta > same_point_ ? delta : 0) {}

  void add(const Block& block, VectorSpan sums) const {
    Eigen::Array<double, first_log, 1> own = Eigen::Array<double, first_log, 1>::Zero();
    Index nearest = -1;
    double least = infinity;
    double nearest_weight = 0;  // With that of its copies.
    Eigen::ArrayXd scratch;
    const auto weigh = [&](Index first, VectorView distances, VectorSpan c) {
      const auto d = distances.array();
      if (block.weights == nullptr) {
        c.setOnes();
      } else {
        c = view(block.weights + first, c.size());
      }
      // Less delta / 2, so that small distances keep their digits beside a large delta.
      const auto within = d.min(delta_);
      own[value] += delta_ > 0
                        ? (c.array() * (within.square() * (0.5 / delta_) + (d - within))).sum()
                        : c.dot(distances);
      if (const double closest = d.minCoeff(); closest < least * tie || closest <= same_point_) {
        for (Index i = 0; i < c.size(); ++i) {
          if (d[i] <= same_point_ && delta_ == 0) own[coincident] += std::exchange(c[i], 0);
          if (!(c[i] > 0 && d[i] < least * tie)) continue;
          nearest_weight = c[i] + (d[i] * tie < least ? 0 : nearest_weight);
          if (d[i] < least) std::tie(least, nearest) = std::pair(d[i], first + i);
        }
      }
      if (scratch.size() < c.size()) scratch.resize(c.size());
      auto inverse = scratch.head(c.size());
      inverse = d.max(std::max(same_point_, delta_)).inverse();
      c.array() *= inverse;
      if (delta_ > 0) own[rounded] += (d < delta_).select(c.array(), 0).sum();
      own[by_first] += c.sum();
      own[by_third] += (c.array() * inverse.square()).sum();
      own[by_fourth] += (c.array() * inverse.cube()).sum();
    };
    own[mean_curvature] = space_.add_logs(point_, block.values, &sums[first_log], weigh).mean;
    sums.head<first_log>() += own.matrix();
    // One log alone may cost as much as the block's, and serves only if its point stands out.
    if (nearest < 0 || 8 * nearest_weight < own[by_fourth] * std::pow(least, 4)) return;
    sums.tail(space_.size()) += own[by_fourth] * space_.log(point_, row_of(block.values, nearest));
  }

  // From the sums over all rows, or from their means. Of the subgradients it gives the shortest.
  Evaluation total(const Vector& sums, double total_weight, double tolerance) const {
    const Vector pull = sums.segment(first_log, space_.size());
    const double strength = space_.norm(point_, pull);
    const double held = sums[coincident];
    // Unlike d^2 / 2, d has no curvature towards its point. The floor serves on a line.
    const double all_ways =
        std::isnan(sums[mean_curvature]) ? sums[by_first] : sums[mean_curvature];
    const double radial = (sums[by_first] - sums[rounded]) /
                          static_cast<double>(std::max<Index>(space_.dimension(), 1));
    Evaluation at{sums[value], Vector::Zero(space_.size()),
                  std::max(all_ways - radial, 0.1 * sums[by_first])};
    // The size of the rows' pulls, which is their weight except where they are rounded off.
    const double pulling =
        std::min(total_weight, std::sqrt(2 * sums[value] * sums[by_first]) + held);
    at.value_noise = same_point_ * pulling;
    if (strength <= held + 16 * epsilon * pulling) {
      at.settled = 1;
      return at;
    }
    at.gradient = (held / strength - 1) * pull;
    // Beside a kink the curvature is huge, and a short step says nothing of the distance left.
    const double allowed = std::max(1e3 * tolerance * pulling, same_point_ * sums[by_first]);
    if (strength - held > allowed) at.settled = -1;

    if (sums[rounded] > 0) return at;
    const Vector to_nearest = sums.tail(space_.size()) / sums[by_fourth];
    const double distance = space_.norm(point_, to_nearest);
    if (!(distance > 0.9 * sums[by_third] / sums[by_fourth])) return at;  // No point stands out.
    const double weight = sums[by_fourth] * std::pow(distance, 4);
    // The others' pull as it would be there, with this point's own weight behind.
    const double others =
        std::max(sums[by_first] - weight / distance, 0.0) * (1 - radial / sums[by_first]);
    const Vector pull_there = pull - ((weight + held) / distance + others) * to_nearest;
    if (space_.norm(point_, pull_there) > weight * (1 + 1e-9)) return at;
    at.shortcut = to_nearest;
    at.settled = distance <= 1e-3 * tolerance * std::min(1.0, sums[value] / total_weight) ? 1 : -1;
    return at;
  }

 private:
  static constexpr double tie = 1 + 1e-6;  // Distances within this ratio may be those of copies.

  const Manifold& space_;
  Vector point_;
  double same_point_;  // Distances up to this are rounding.
  double delta_;
};

}  // namespace mf
