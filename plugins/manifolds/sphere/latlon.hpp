// Latitude and longitude in degrees: x = cos lat cos lon, y = cos lat sin lon, z = sin lat.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "manifork/error.hpp"
#include "manifork/simd.hpp"

namespace sphere {

inline constexpr double degree = std::numbers::pi / 180;

inline void check_latlon(double latitude, double longitude) {
  if (!(std::abs(latitude) <= 90)) {
    throw mf::bad_input("expected a latitude from -90 to 90, found ", latitude,
                        std::abs(longitude) <= 90 ? " (the latitude's column comes first)" : "");
  }
  if (!(longitude >= -180 && longitude <= 360)) {
    throw mf::bad_input("expected a longitude from -180 to 360, found ", longitude);
  }
}

inline void from_latlon(mf::BatchView rows, mf::BatchSpan points) {
  using namespace mf::simd;
  for (mf::Index first = 0; first < rows.rows(); first += lane_count) {
    const mf::Index count = std::min(lane_count, rows.rows() - first);
    Eigen::Array<double, lane_count, 3> run = Eigen::Array<double, lane_count, 3>::Zero();
    for (mf::Index i = 0; i < count; ++i) {
      run(i, 0) = rows(first + i, 0);
      run(i, 1) = rows(first + i, 1);
      mf::at_row(first + i, [&] { check_latlon(run(i, 0), run(i, 1)); });
    }
    const Lanes latitude = load(&run(0, 0)) * all(degree);
    const Lanes longitude = load(&run(0, 1)) * all(degree);
    const Lanes radius = hn::Cos(tag, latitude);
    store(radius * hn::Cos(tag, longitude), &run(0, 0));
    store(radius * hn::Sin(tag, longitude), &run(0, 1));
    store(hn::Sin(tag, latitude), &run(0, 2));
    for (mf::Index i = 0; i < count; ++i) points.block<1, 3>(first + i, 0) = run.row(i);
  }
}

inline mf::Vector to_latlon(mf::VectorView point) {
  const double latitude = std::atan2(point[2], std::hypot(point[0], point[1]));
  return mf::Vector{{latitude / degree, std::atan2(point[1], point[0]) / degree}};
}

}  // namespace sphere
