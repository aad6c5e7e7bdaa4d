// Pictures of points on a manifold about their centre.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "manifork/manifold.hpp"
#include "report/figure.hpp"

namespace manifork {

struct PointCloud {
  mf::Vector centre;
  bool centre_is_answer = true;  // Otherwise it is only where the picture looks.
  mf::Batch rows = {};
  mf::Batch estimates = {};  // Of single shards or groups.
  std::string estimates_name = {};
  std::optional<mf::Vector> truth = {};
  double radius = mf::unknown;
  std::string region_name = {};
  std::string rows_note = {};  // For the captions: which rows and estimates these are.
  std::string estimates_note = {};
};

// All of it on the globe, on the circle or in the tangent plane, and then the estimates close up.
std::vector<Figure> point_figures(const mf::Manifold& space, const PointCloud& cloud);

}  // namespace manifork
