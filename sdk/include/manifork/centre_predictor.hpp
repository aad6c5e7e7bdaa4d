// Predictions from a saved mean or median: each row's distance and tangent coordinates, from the
// nearest centre if there is one for each group.
#pragma once

#include <vector>

#include "manifork/export/predictor.hpp"
#include "manifork/sandwich.hpp"

namespace mf {

class CentrePredictor {
 public:
  CentrePredictor(const Context& context, const Request& request)
      : space_(context.job_manifold(request.row)),
        centres_(request.model.rows("point", -1, space_.size())),
        grouped_(context.job().has("data/group_by")) {
    if (!grouped_) frame_ = Frame::of_any_size(space_, row_of(centres_, 0));
  }

  std::vector<Column> columns() const {
    std::vector<Column> columns{{"distance"}};
    if (grouped_) columns.insert(columns.begin(), {"group", 0});
    for (Index k = 0; k < space_.dimension(); ++k) columns.push_back({text("tangent_", k)});
    return columns;
  }

  Batch predict(const Block& block) const {
    Batch points(block.count(), space_.size());
    space_.read_all(block.values, BatchSpan(points.data(), points.rows(), points.cols()));
    Vector nearest = Vector::Zero(points.rows());
    Vector distances = Vector::Constant(points.rows(), infinity);
    for (Index group = 0; group < centres_.rows(); ++group) {
      if (centres_.row(group).hasNaN()) continue;  // A group of no weight.
      const Vector to_group = space_.distances(row_of(centres_, group), as_batch(points));
      nearest = (to_group.array() < distances.array()).select(static_cast<double>(group), nearest);
      distances = distances.cwiseMin(to_group);
    }

    Batch output(points.rows(), (grouped_ ? 2 : 1) + space_.dimension());
    if (grouped_) output.col(0) = nearest;
    output.col(grouped_ ? 1 : 0) = distances;
    std::vector<bool> done(points.rows());
    for (Index first = 0; first < points.rows(); ++first) {
      if (done[first]) continue;
      std::vector<Index> members;
      for (Index i = first; i < points.rows(); ++i) {
        if (nearest[i] == nearest[first]) members.push_back(i);
      }
      const Batch values =
          coordinates(static_cast<Index>(nearest[first]), points(members, Eigen::all));
      for (Index k = 0; k < values.rows(); ++k) {
        output.row(members[k]).tail(values.cols()) = values.row(k);
        done[members[k]] = true;
      }
    }
    return output;
  }

 private:
  // In an orthonormal basis, so that their length is the distance.
  Batch coordinates(Index group, const Batch& points) const {
    const auto centre = row_of(centres_, group);
    const Batch logs = space_.logs(centre, as_batch(points));
    return grouped_ ? Frame::of_any_size(space_, centre).coordinates(logs)
                    : frame_.coordinates(logs);
  }

  Manifold space_;
  BatchView centres_;
  bool grouped_;
  Frame frame_;  // At the centre, if there is only one.
};

}  // namespace mf
