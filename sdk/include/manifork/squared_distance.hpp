// The weighted sum of squared geodesic distances, whose minimiser is the Fréchet mean.
#pragma once

#include <cmath>

#include "manifork/evaluation.hpp"
#include "manifork/rows.hpp"

namespace mf {

// Sums that add up over blocks of points: the value, the two curvatures, then sum_i w_i log y_i.
struct SquaredDistances {
  static Index size(const Manifold& space) { return 3 + space.size(); }

  static void add(const Manifold& space, VectorView point, const Block& block, VectorSpan sums,
                  Distance kind = Distance::geodesic) {
    double value = 0;
    const auto weigh = [&](Index first, VectorView distances, VectorSpan weights) {
      if (block.weights == nullptr) {
        weights.setOnes();
      } else {
        weights = view(block.weights + first, weights.size());
      }
      value += weights.dot(distances.cwiseAbs2());
    };
    const mf_curvature curvature = space.add_logs(point, block.values, &sums[3], weigh, kind);
    sums.head<3>() += Eigen::Vector3d(value, curvature.mean, curvature.least);
  }

  // grad d(., y)^2 = -2 log y. Where the manifold tells no curvature, that of flat space serves.
  static Evaluation total(const Vector& sums, double total_weight) {
    return {sums[0], -2 * sums.tail(sums.size() - 3),
            2 * (std::isnan(sums[1]) ? total_weight : sums[1]), 2 * sums[2]};
  }
};

}  // namespace mf
