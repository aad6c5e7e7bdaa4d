// The sandwich sums of a loss sum_i w_i rho(d(x, y_i)), on any manifold.
//
// With c(d) = rho'(d) / d and u the unit vector towards y, a row has the gradient -c log y and the
// Hessian c Hess(d^2 / 2) + d c'(d) u u^T. At constant curvature Hess(d^2 / 2) is
// k I + (1 - k) u u^T. Elsewhere the first term is a difference of sums of logs with each c held
// fixed, which is smooth even where rho has a kink.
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
    differential_ = frame.coordinates(gradients).transpose();
  }

  // A column of coordinates for each row's log, so that vector lanes lie across rows, and each
  // row's distance.
  std::pair<Matrix, Vector> at_point(BatchView points) const {
    if (embedded_) {
      const Matrix chords = space_.embed_all(points).rowwise() - image_.transpose();
      return {columns_of(differential_, chords), chords.rowwise().norm()};
    }
    if (kind_ == Distance::geodesic) {
      Matrix logs = columns_of(frame_.dual, space_.logs(frame_.point, points));
      Vector squares = Vector::Zero(points.rows());
      for (Index k = 0; k < logs.rows(); ++k) squares += row_of(as_batch(logs), k).cwiseAbs2();
      return {std::move(logs), squares.cwiseSqrt()};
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
    return {columns_of(frame_.dual, logs), lengths};
  }

  // Sums over rows that give sum_i c_i log(base, y_i) for each base. For an embedding, the total of
  // the images and that of the c_i serve every base.
  Index sum_size(const Matrix& bases) const { return embedded_ ? image_.size() + 1 : bases.size(); }

  void add(const Matrix& bases, BatchView points, const Vector& c, double* sums) const {
    if (embedded_) {
      Vector images = Vector::Zero(image_.size());
      space_.add_images(points, c.data(), images.data());
      // About the frame's own image, or the total would lose the digits that differences need.
      VectorSpan(sums, image_.size()) += images - c.sum() * image_;
      sums[image_.size()] += c.sum();
      return;
    }
    const auto fixed = [&](Index first, const VectorView&, VectorSpan coefficients) {
      coefficients = c.segment(first, coefficients.size());
    };
    for (Index k = 0; k < bases.rows(); ++k) {
      space_.add_logs(row_of(as_batch(bases), k), points, sums + k * bases.cols(), fixed, kind_);
    }
  }

  // A row for each base.
  Matrix pulls(const Matrix& bases, const double* sums) const {
    if (!embedded_) return BatchView(sums, bases.rows(), bases.cols());
    Matrix rows(bases.rows(), bases.cols());
    for (Index k = 0; k < bases.rows(); ++k) {
      const auto base = row_of(as_batch(bases), k);
      rows.row(k) = space_.pull_back(
          base, view(sums, image_.size()) + sums[image_.size()] * (image_ - space_.embed(base)));
    }
    return rows;
  }

 private:
  static Matrix columns_of(const Matrix& map, const Matrix& rows) { return map * rows.transpose(); }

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

// sum_i f_i v_i v_i^T over the columns v_i.
inline Matrix outer_products(const Matrix& columns, const Vector& factors) {
  Matrix scaled = columns;
  for (auto row : scaled.rowwise()) row.array() *= factors.transpose().array();
  return scaled * columns.transpose();
}

}  // namespace detail

inline Sandwich distance_sandwich(const Manifold& space, const Rows& points, const Frame& frame,
                                  const DistanceProfile& profile) {
  const Index side = frame.dimension();
  const detail::RowLogs logs(space, frame, profile.kind);
  const double step = detail::difference_step(space, points, frame, logs);
  const double curvature =
      profile.kind == Distance::geodesic ? space.sectional_curvature() : unknown;
  const bool by_differences = std::isnan(curvature);
  Matrix bases(by_differences ? side + 1 : 0, space.size());
  for (Index k = 0; k < bases.rows(); ++k) {
    bases.row(k) = k < side ? space.retract(frame.point, step * row_of(as_batch(frame.basis), k))
                            : frame.point;
  }

  const auto& c = profile.coefficient;
  const double smoothing = std::max(profile.smoothing, 1e-6 * step);
  const Index own_size = Sandwich::size(side);
  Vector total =
      points.sum(own_size + logs.sum_size(bases), [&](const Block& block, VectorSpan sums) {
        const auto [tangents, distances] = logs.at_point(block.values);
        const Vector weights = block.weight_vector();
        Vector held = weights;
        Vector radial = Vector::Zero(block.count());
        Vector squared_slopes = Vector::Zero(block.count());
        double isotropic = 0;
        for (Index i = 0; i < block.count(); ++i) {
          const double d = distances[i];
          held[i] *= c(std::max(d, smoothing));
          if (d > 0) squared_slopes[i] = std::pow(d < smoothing ? weights[i] * c(d) : held[i], 2);
          if (d > smoothing) {
            radial[i] = weights[i] * (c(d * (1 + 1e-5)) - c(d * (1 - 1e-5))) / (2e-5 * d * d);
          }
          if (by_differences) continue;
          // On a line there is no direction across, however near the cut locus.
          const double across = side > 1 ? curvature_across(curvature, d) : 1;
          isotropic += held[i] * across;
          if (across != 1) radial[i] += held[i] * (1 - across) / (d * d);
        }
        Sandwich own{isotropic * Matrix::Identity(side, side),
                     detail::outer_products(tangents, squared_slopes), weights.squaredNorm()};
        if ((radial.array() != 0).any()) own.hessian += detail::outer_products(tangents, radial);
        sums.head(own_size) += own.pack();
        if (by_differences) logs.add(bases, block.values, held, &sums[own_size]);
      });
  Sandwich sums = Sandwich::unpack(side, total);
  if (!by_differences) return sums;

  Matrix pulls = logs.pulls(bases, &total[own_size]);
  for (Index k = 0; k < side; ++k) {
    space.transport_all(row_of(as_batch(bases), k), frame.point, {&pulls(k, 0), 1, pulls.cols()});
    pulls.row(k) = (pulls.row(side) - pulls.row(k)) / step;
  }
  sums.hessian += symmetric_part(frame.coordinates(pulls.topRows(side)));
  return sums;
}

}  // namespace mf
