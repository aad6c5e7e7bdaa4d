#include "report/point_cloud.hpp"

#include <array>
#include <cmath>
#include <functional>
#include <numbers>

namespace manifork {
namespace {

using mf::Batch;
using mf::Index;
using mf::Vector;
using Place2 = std::array<double, 2>;
using Projection = std::function<Place2(const Vector& point)>;

constexpr double degree = std::numbers::pi / 180;

Series projected(Mark mark, const std::string& name, const Batch& points, const Projection& view) {
  Series series{mark, points.rows() > 0 ? name : ""};
  for (const auto point : points.rowwise()) {
    // A point with no logarithm, such as the antipode, has no place.
    mf::within_domain([&] {
      const Place2 place = view(point);
      series.add(place[0], place[1]);
    });
  }
  return series;
}

Series disc(Mark mark, const std::string& name, double radius) {
  Series series{mark, name};
  for (int angle = 0; angle <= 360; angle += 3) {
    series.add(radius * std::cos(angle * degree), radius * std::sin(angle * degree));
  }
  return series;
}

void add_estimates(Figure& figure, const PointCloud& cloud, const Projection& view) {
  figure.series.push_back(projected(Mark::marks, cloud.estimates_name, cloud.estimates, view));
  if (cloud.truth) {
    figure.series.push_back(projected(Mark::ring, "truth", cloud.truth->transpose(), view));
  }
  if (!cloud.centre_is_answer) return;
  figure.series.push_back(projected(Mark::cross, "estimate", cloud.centre.transpose(), view));
}

// Whether the manifold, as its embedding shows it, is the unit sphere of this dimension.
bool is_round(const mf::Manifold& space, Index dimension) {
  if (space.dimension() != dimension || !space.offers(MF_EMBEDDING) ||
      space.embedding_size() != dimension + 1) {
    return false;
  }
  for (uint64_t seed = 0; seed < 4; ++seed) {
    if (std::abs(space.embed(space.random_point(seed)).norm() - 1) > 1e-9) return false;
  }
  return true;
}

// Rows: east, north and up at a point of the globe, whose pole is the third axis.
Eigen::Matrix3d compass(const Eigen::Vector3d& up) {
  const double longitude = std::atan2(up.y(), up.x());
  const double latitude = std::atan2(up.z(), std::hypot(up.x(), up.y()));
  Eigen::Matrix3d axes;
  axes.row(0) << -std::sin(longitude), std::cos(longitude), 0;
  axes.row(1) << -std::sin(latitude) * std::cos(longitude),
      -std::sin(latitude) * std::sin(longitude), std::cos(latitude);
  axes.row(2) = up;
  return axes;
}

Place2 on_near_side(const Eigen::Vector3d& turned) {
  return turned.z() >= 0 ? Place2{turned.x(), turned.y()} : Place2{mf::unknown, mf::unknown};
}

Series graticule(const Eigen::Matrix3d& axes) {
  Series lines{Mark::guide, ""};
  const auto add = [&](int latitude, int longitude) {
    const double ring = std::cos(latitude * degree);
    const Place2 place = on_near_side(axes * Eigen::Vector3d(ring * std::cos(longitude * degree),
                                                             ring * std::sin(longitude * degree),
                                                             std::sin(latitude * degree)));
    lines.add(place[0], place[1]);
  };
  for (int longitude = 0; longitude < 360; longitude += 30) {
    for (int latitude = -90; latitude <= 90; latitude += 3) add(latitude, longitude);
    lines.add(mf::unknown, mf::unknown);
  }
  for (int latitude = -60; latitude <= 60; latitude += 30) {
    for (int longitude = 0; longitude <= 360; longitude += 3) add(latitude, longitude);
    lines.add(mf::unknown, mf::unknown);
  }
  return lines;
}

Figure on_globe(const mf::Manifold& space, const PointCloud& cloud) {
  const Eigen::Matrix3d axes = compass(space.embed(cloud.centre));
  const Projection view = [&](const Vector& point) {
    return on_near_side(axes * space.embed(point));
  };
  Figure figure{"On the globe", cloud.rows_note + " Lines are 30 degrees apart."};
  figure.frame = Figure::Frame::bare;
  figure.series = {disc(Mark::guide, "", 1), graticule(axes),
                   projected(Mark::points, "rows", cloud.rows, view)};
  const auto hidden =
      std::ranges::count_if(figure.series[2].x, [](double x) { return std::isnan(x); });
  if (hidden > 0) figure.caption += mf::text(" Hidden on the far side: ", hidden, ".");
  if (cloud.radius > 0) {
    figure.series.push_back(
        disc(Mark::region, cloud.region_name, std::sin(std::min(cloud.radius, 90 * degree))));
  }
  add_estimates(figure, cloud, view);
  return figure;
}

Figure on_circle(const mf::Manifold& space, const PointCloud& cloud) {
  const auto at_radius = [&](const std::function<double()>& radius) -> Projection {
    return [&space, radius](const Vector& point) {
      const Vector image = radius() * space.embed(point);
      return Place2{image[0], image[1]};
    };
  };
  mf::Random random(0);
  Figure figure{"On the circle", cloud.rows_note + " They are spread outwards to be seen."};
  figure.frame = Figure::Frame::bare;
  figure.series = {disc(Mark::guide, "", 1),
                   projected(Mark::points, "rows", cloud.rows,
                             at_radius([&] { return 1.06 + 0.2 * random.uniform(1)[0]; }))};
  add_estimates(figure, cloud, at_radius([] { return 1.0; }));
  return figure;
}

// The two directions in which the points spread most, by the power method. It needs only inner
// products: a basis of a large manifold would cost more than the fit.
Batch principal_directions(const mf::Manifold& space, const Vector& centre, const Batch& points) {
  std::vector<Vector> tangents;
  for (const auto point : points.rowwise()) {
    mf::within_domain([&] { tangents.push_back(space.log(centre, Vector(point))); });
  }
  Batch axes = Batch::Zero(2, space.size());
  mf::Random random(0);
  for (Index k = 0; k < 2; ++k) {
    Vector axis(space.size());
    random.fill_normal(axis.data(), axis.size());
    axis = space.project_tangent(centre, axis);
    const auto settle = [&] {
      const Vector first = axes.row(0);
      axis -= space.inner(centre, axis, first) * first;
      axis /= space.norm(centre, axis);
    };
    settle();
    for (int pass = 0; pass < 8; ++pass) {
      Vector pulled = Vector::Zero(axis.size());
      for (const Vector& tangent : tangents) pulled += space.inner(centre, tangent, axis) * tangent;
      // Keeping a little of the axis holds it where the points have no spread left.
      const double length = space.norm(centre, pulled);
      if (length > 0) axis = pulled / length + 1e-3 * axis;
      settle();
    }
    axes.row(k) = axis;
  }
  return axes;
}

Figure in_tangent_plane(const mf::Manifold& space, const PointCloud& cloud, bool with_rows) {
  const Vector& centre = cloud.centre;
  Figure figure{with_rows ? "In the tangent plane" : "Close up",
                with_rows ? cloud.rows_note : cloud.estimates_note,
                {"first direction"},
                {"second direction"}};
  Batch axes;
  if (is_round(space, 2)) {
    const Eigen::Matrix3d turned = compass(space.embed(centre));
    axes.resize(2, space.size());
    for (Index k = 0; k < 2; ++k) {
      const Vector beside = (turned.row(2) + 0.1 * turned.row(k)).transpose();
      const Vector tangent = space.log(centre, space.nearest(beside));
      axes.row(k) = tangent / space.norm(centre, tangent);
    }
    figure.x.label = "east, in radians";
    figure.y.label = "north, in radians";
  } else if (space.dimension() <= 2) {
    axes = space.basis(centre);
  } else {
    axes = principal_directions(space, centre, with_rows ? cloud.rows : cloud.estimates);
    figure.caption += mf::text(" These are the 2 of ", space.dimension(),
                               " directions in which they spread most.");
  }
  const Projection view = [&](const Vector& point) {
    const Vector tangent = space.log(centre, point);
    Place2 place{};
    for (Index k = 0; k < axes.rows(); ++k)
      place[k] = space.inner(centre, tangent, Vector(axes.row(k)));
    return place;
  };
  if (axes.rows() < 2) figure.y = {"", false, {0}};
  figure.frame = Figure::Frame::map;
  if (with_rows) figure.series.push_back(projected(Mark::points, "rows", cloud.rows, view));
  if (cloud.radius > 0)
    figure.series.push_back(disc(Mark::region, cloud.region_name, cloud.radius));
  add_estimates(figure, cloud, view);
  return figure;
}

}  // namespace

std::vector<Figure> point_figures(const mf::Manifold& space, const PointCloud& cloud) {
  if (!space.offers(MF_GEODESIC) || space.dimension() == 0) return {};
  // A small patch of the globe would be a dot on it.
  const bool spread = cloud.rows.rows() > 0 &&
                      space.distances(cloud.centre, mf::as_batch(cloud.rows)).maxCoeff() > 0.2;
  std::vector<Figure> figures{spread && is_round(space, 2) ? on_globe(space, cloud)
                              : spread && is_round(space, 1)
                                  ? on_circle(space, cloud)
                                  : in_tangent_plane(space, cloud, true)};
  if (cloud.estimates.rows() > 0 || cloud.radius > 0) {
    figures.push_back(in_tangent_plane(space, cloud, false));
  }
  return figures;
}

}  // namespace manifork
