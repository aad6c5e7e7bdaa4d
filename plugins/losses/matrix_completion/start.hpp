// Where the search for the items' side begins.
#pragma once

#include "manifork/decompositions.hpp"
#include "manifork/model.hpp"
#include "settings.hpp"

namespace completion {

// Small random factors, or those of an earlier model for the items that it knew.
inline mf::Vector first_point(const Settings& settings, const mf::Vector& biases,
                              const mf::Model& earlier, uint64_t seed) {
  const Index items = biases.size();
  const Index rank = settings.rank;
  mf::Batch factors(items, settings.width());
  mf::Random(seed + 1).fill_normal(factors.data(), factors.size());
  factors *= 0.1 * std::sqrt(settings.spread);
  if (settings.joint_biases()) factors.col(rank) = biases;
  if (earlier) {
    const mf::BatchView before = earlier.rows("items");
    const auto codes = earlier.vector("labels/1", items);
    const Index kept = std::min(rank, before.cols() - 1);
    for (Index item = 0; item < items; ++item) {
      const auto code = static_cast<Index>(codes[item]);
      factors.row(item).head(kept) *= 0.01;
      if (code < 0 || code >= before.rows()) continue;
      factors.row(item).head(kept) = before.row(code).head(kept);
      if (settings.joint_biases()) factors(item, rank) = before(code, before.cols() - 1);
    }
  }
  return mf::flatten(settings.unobserved ? mf::qr_factor(factors) : factors);
}

}  // namespace completion
