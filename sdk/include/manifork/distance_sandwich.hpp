// The sandwich sums of a loss sum_i w_i rho(d(x, y_i)), on any manifold.
//
// With c(d) = rho'(d) / d and u the unit vector towards y, a row has the gradient -c log y and the
// Hessian c Hess(d^2 / 2) + d c'(d) u u^T. The first term is a difference of sums of logs with each
// c held fixed, which is smooth even where rho has a kink; the second is in closed form.
#pragma once

#include <algorithm>
#include <functional>

#include "manifork/evaluation.hpp"
#include "manifork/rows.hpp"
#include "manifork/sandwich.hpp"

namespace mf {

struct DistanceProfile {
  std::function<double(double distance)> coefficient;  // c. Never asked at a distance of 0.
  // Within this distance the Hessian is that of the parabola with the same slope. A median needs
  // it: its own Hessian is unbounded, and in one dimension vanishes between the rows.
  double smoothing = 0;
  Distance kind = Distance::geodesic;
};

// A smoothing for a median of `all_rows` rows, which shrinks as a density's bandwidth does.
inline double median_smoothing(const Manifold& space, const Rows& points, VectorView point,
                               Index all_rows) {
  const Index count = std::min<Index>(points.count(), 501);
  Vector distances(count);
  for (Index i = 0; i < count; ++i) {
    distances[i] = space.distance(point, points.row(i * points.count() / count));
  }
  std::nth_element(distances.data(), &distances[count / 2], distances.data() + count);
  const double typical = distances[count / 2] > 0 ? distances[count / 2] : distances.mean();
  return 1.5 * typical * std::pow(static_cast<double>(all_rows), -0.2);
}

namespace detail {

// The logs of rows, for either distance. A chord's log is minus the gradient of its half square.
class RowLogs {
 public:
  RowLogs(const Manifold& space, const Frame& frame, Distance kind)
      : space_(space),
        frame_(frame),
        kind_(kind),
        embedded_(kind == Distance::chordal && !space.offers(MF_CHORD_SUM)) {
    if (!embedded_) return;
    image_ = space.embed(frame.point);
    Matrix gradients(image_.size(), space.size());
    for (Index k = 0; k < image_.size(); ++k) {
      gradients.row(k) = space.pull_back(frame.point, Vector::Unit(image_.size(), k));
    }
    differential_ = frame.coordinates(gradients);
  }

  // The coordinates of each row's log, and its distance.
  std::pair<Matrix, Vector> at_point(BatchView points) const {
    if (embedded_) {
      const Matrix chords = space_.embed_all(points).rowwise() - image_.transpose();
      return {times(chords, differential_), chords.rowwise().norm()};
    }
    if (kind_ == Distance::geodesic) {
      const Matrix logs = frame_.coordinates(space_.logs(frame_.point, points));
      return {logs, logs.rowwise().norm()};
    }
    Matrix logs = Matrix::Zero(points.rows(), points.cols());
    Vector lengths(points.rows());
    for (Index i = 0; i < points.rows(); ++i) {
      const auto alone = [&](Index, VectorView distance, VectorSpan coefficient) {
        lengths[i] = distance[0];
        coefficient[0] = 1;
      };
      space_.add_logs(frame_.point, middle_rows(points, i, 1), &logs(i, 0), alone, kind_);
    }
    return {frame_.coordinates(logs), lengths};
  }

  // Adds sum_i c_i log(base, y_i) to a row of `sums`, for each base.
  void add(const Matrix& bases, BatchView points, const Vector& c, BatchSpan sums) const {
    Vector images = Vector::Zero(image_.size());
    if (embedded_) space_.add_images(points, c.data(), images.data());
    const auto fixed = [&](Index first, const VectorView&, VectorSpan coefficients) {
      coefficients = c.segment(first, coefficients.size());
    };
    for (Index k = 0; k < bases.rows(); ++k) {
      const auto base = row_of(as_batch(bases), k);
      if (embedded_) {
        sums.row(k) += space_.pull_back(base, images - c.sum() * space_.embed(base));
      } else {
        space_.add_logs(base, points, &sums(k, 0), fixed, kind_);
      }
    }
  }

 private:
  const Manifold& space_;
  const Frame& frame_;
  Distance kind_;
  bool embedded_;
  Vector image_;
  Matrix differential_;
};

// Long enough to rise above rounding, and short beside the manifold's curvature.
inline double difference_step(const Manifold& space, const Rows& points, const Frame& frame,
                              const RowLogs& logs) {
  Vector scratch;
  const Block first = points.block(0, std::min(points.count(), points.block_rows()), scratch);
  const double reach =
      std::min(logs.at_point(first.values).second.maxCoeff(), space.injectivity_radius());
  const double step = std::max(1e-6 * reach, 1e7 * resolution(space, frame.point));
  return step > 0 ? step : 1e-6;
}

}  // namespace detail

inline Sandwich distance_sandwich(const Manifold& space, const Rows& points, const Frame& frame,
                                  const DistanceProfile& profile) {
  const Index side = frame.dimension();
  const detail::RowLogs logs(space, frame, profile.kind);
  const double step = detail::difference_step(space, points, frame, logs);
  Matrix bases(side + 1, space.size());
  for (Index k = 0; k < side; ++k) {
    bases.row(k) = space.retract(frame.point, step * row_of(as_batch(frame.basis), k));
  }
  bases.row(side) = frame.point;

  const auto& c = profile.coefficient;
  const double smoothing = std::max(profile.smoothing, 1e-6 * step);
  const Index own_size = Sandwich::size(side);
  Vector total = points.sum(own_size + bases.size(), [&](const Block& block, VectorSpan sums) {
    const auto [tangents, distances] = logs.at_point(block.values);
    const Vector weights = block.weight_vector();
    Vector held = weights;
    Vector radial = Vector::Zero(block.count());
    Vector squared_slopes = Vector::Zero(block.count());
    for (Index i = 0; i < block.count(); ++i) {
      const double d = distances[i];
      held[i] *= c(std::max(d, smoothing));
      if (d > 0) squared_slopes[i] = std::pow(weights[i] * c(d), 2);
      if (d <= smoothing) continue;
      radial[i] = weights[i] * (c(d * (1 + 1e-5)) - c(d * (1 - 1e-5))) / (2e-5 * d * d);
    }
    const auto spread = [&rows = tangents](const Vector& factors) {
      return transposed_times(rows, scale_rows(factors, rows));
    };
    sums.head(own_size) += Sandwich{radial.isZero(0) ? Matrix::Zero(side, side) : spread(radial),
                                    spread(squared_slopes), weights.squaredNorm()}
                               .pack();
    logs.add(bases, block.values, held, {&sums[own_size], bases.rows(), bases.cols()});
  });

  BatchSpan pulls(&total[own_size], bases.rows(), bases.cols());
  for (Index k = 0; k < side; ++k) {
    space.transport_all(row_of(as_batch(bases), k), frame.point, {&pulls(k, 0), 1, pulls.cols()});
    pulls.row(k) = (pulls.row(side) - pulls.row(k)) / step;
  }
  Sandwich sums = Sandwich::unpack(side, total);
  sums.hessian += symmetric_part(frame.coordinates(pulls.topRows(side)));
  return sums;
}

}  // namespace mf
