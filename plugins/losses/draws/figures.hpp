// The pictures for the report.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "manifork/figure.hpp"

namespace draws {

// A histogram for each of the first few parameters.
inline void draw_histograms(const mf::Context& context, const std::vector<std::string>& names,
                            const mf::Batch& draws) {
  constexpr mf::Index bins = 30;
  for (mf::Index k = 0; k < std::min<mf::Index>(draws.cols(), 6); ++k) {
    const double low = draws.col(k).minCoeff();
    const double width = (draws.col(k).maxCoeff() - low) / bins;
    if (!(width > 0)) continue;
    mf::Vector density = mf::Vector::Zero(bins);
    for (const double draw : draws.col(k)) {
      density[std::min(static_cast<mf::Index>((draw - low) / width), bins - 1)] += 1 / width;
    }
    mf::Figure(context, mf::text("parameter_", k), "The posterior of " + names[k], names[k],
               "density")
        .caption(mf::text("From ", draws.rows(), " combined draws."))
        .bars("", low + width * (mf::ordinals(bins).array() - 0.5),
              density / static_cast<double>(draws.rows()));
  }
}

}  // namespace draws
