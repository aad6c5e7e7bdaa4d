// The identities of Riemannian geometry, on every manifold.
#include <numbers>

#include "cases.hpp"

namespace test::geometry {

class Geometry : public testing::TestWithParam<Case> {
 protected:
  Vector unit_tangent(const Vector& at, uint64_t seed) const {
    const Vector v = space.project_tangent(at, mf::Random(seed).normal(space.size()));
    return v / space.norm(at, v);
  }

  Vector point(Index i) const { return points.row(i); }

  struct Pass {
    Vector distances;
    Vector sum;
    mf_curvature curvature;
  };

  // The coefficient of the point i is 1 + i.
  Pass pass(const Vector& at, const Batch& rows, mf::Distance kind) const {
    Pass found{Vector(rows.rows()), Vector::Zero(space.size()), {}};
    const auto weigh = [&](Index first, mf::VectorView distances, mf::VectorSpan coefficients) {
      for (Index i = 0; i < distances.size(); ++i) {
        found.distances[first + i] = distances[i];
        coefficients[i] = static_cast<double>(1 + first + i);
      }
    };
    found.curvature = space.add_logs(at, mf::as_batch(rows), found.sum.data(), weigh, kind);
    return found;
  }

  std::vector<mf::Distance> kinds() const {
    if (!space.offers(MF_CHORD_SUM)) return {mf::Distance::geodesic};
    return {mf::Distance::geodesic, mf::Distance::chordal};
  }

  mf::Manifold space = GetParam().space();
  Batch points = GetParam().points(150, 0.4);
  Vector x = point(0);
};

TEST_P(Geometry, LogUndoesExp) {
  for (const double length : {1e-3, 0.3, 0.7}) {
    const Vector v = length * unit_tangent(x, 1);
    const Vector y = space.exp(x, v);
    EXPECT_LT(gap(space.log(x, y), v), 1e-12);
    EXPECT_NEAR(space.distance(x, y), length, 1e-13);
    EXPECT_LT(gap(space.project(y), y), 1e-14);
  }
}

TEST_P(Geometry, ExpUndoesLogBetweenAnyPoints) {
  for (uint64_t seed = 0; seed < 60; seed += 2) {
    const Vector from = space.random_point(seed);
    const Vector to = space.random_point(seed + 1);
    const Vector v = space.log(from, to);
    EXPECT_LT(gap(space.project_tangent(from, v), v), 1e-11);
    EXPECT_LT(space.distance(space.exp(from, v), to), 1e-11);
  }
}

// On a curved compact space, quarter turns along the axes land on the cut locus.
TEST_P(Geometry, LogAtAndNearTheCutLocusStillArrives) {
  if (std::isinf(space.injectivity_radius()) || GetParam().label == "product") return;
  const Batch basis = space.basis(x);
  for (Index i = 0; i < basis.rows(); ++i) {
    for (const double turn : {std::numbers::pi / 2, std::numbers::pi - 1e-9, std::numbers::pi}) {
      const Vector y = space.exp(x, turn * basis.row(i));
      const Pass fused = pass(x, y.transpose(), mf::Distance::geodesic);
      EXPECT_LT(space.distance(space.exp(x, space.log(x, y)), y), 1e-11) << i << " " << turn;
      EXPECT_LT(space.distance(space.exp(x, fused.sum), y), 1e-11) << i << " " << turn;
      EXPECT_NEAR(space.norm(x, fused.sum), fused.distances[0], 1e-12);
      EXPECT_LE(fused.distances[0], turn + 1e-11);
    }
  }
}

TEST_P(Geometry, DistanceIsAMetric) {
  for (Index i = 1; i < 20; ++i) {
    const double direct = space.distance(x, point(i));
    EXPECT_EQ(space.distance(point(i), point(i)), 0);
    EXPECT_NEAR(space.distance(point(i), x), direct, 1e-12);
    EXPECT_LE(direct,
              space.distance(x, point(i + 1)) + space.distance(point(i + 1), point(i)) + 1e-12);
  }
}

TEST_P(Geometry, TinyDistancesKeepTheirDigits) {
  for (const double length : {1e-5, 1e-8, 1e-11}) {
    const Vector v = length * unit_tangent(x, 2);
    const Vector y = space.exp(x, v);
    EXPECT_NEAR(space.distance(x, y), length, 1e-14);
    EXPECT_LT(gap(space.log(x, y), v), 3e-14);
    EXPECT_NEAR(pass(x, y.transpose(), mf::Distance::geodesic).distances[0], length, 1e-14);
  }
}

TEST_P(Geometry, RetractionAgreesWithExpToFirstOrder) {
  const Vector v = 1e-5 * unit_tangent(x, 3);
  EXPECT_LT(space.distance(space.retract(x, v), space.exp(x, v)), 1e-9);
  EXPECT_LT(gap(space.retract(x, v), x + v), 1e-9);
}

TEST_P(Geometry, BasisIsOrthonormalAndGradientIsDual) {
  const Batch basis = space.basis(x);
  const Vector euclidean = mf::Random(4).normal(space.size());
  const Vector gradient = space.riemannian_gradient(x, euclidean);
  Vector rebuilt = Vector::Zero(space.size());
  for (Index i = 0; i < basis.rows(); ++i) {
    const Vector axis = basis.row(i);
    rebuilt += euclidean.dot(axis) * axis;
    for (Index j = 0; j <= i; ++j) {
      EXPECT_NEAR(space.inner(x, axis, basis.row(j)), i == j ? 1 : 0, 1e-12);
    }
  }
  EXPECT_LT(gap(gradient, rebuilt), 1e-11);
}

TEST_P(Geometry, TransportIsAnIsometryOntoTheTangentSpace) {
  const Vector y = point(1);
  const Vector u = unit_tangent(x, 5);
  const Vector v = unit_tangent(x, 6);
  const Vector moved = space.transport(x, y, u);
  EXPECT_LT(gap(space.project_tangent(y, moved), moved), 1e-13);
  EXPECT_NEAR(space.inner(y, moved, space.transport(x, y, v)), space.inner(x, u, v), 1e-12);
  EXPECT_LT(gap(space.transport(y, x, moved), u), 1e-12);
  EXPECT_LT(gap(space.transport(x, x, u), u), 1e-13);
  if (GetParam().parallel) {
    EXPECT_LT(gap(space.transport(x, y, space.log(x, y)), -space.log(y, x)), 1e-12);
  }
}

TEST_P(Geometry, FusedPassMatchesOneLogAtATime) {
  const Pass fused = pass(x, points, mf::Distance::geodesic);
  Vector sum = Vector::Zero(space.size());
  for (Index i = 0; i < points.rows(); ++i) {
    const Vector log = space.log(x, point(i));
    sum += static_cast<double>(1 + i) * log;
    EXPECT_NEAR(fused.distances[i], space.norm(x, log), 1e-13);
  }
  EXPECT_LT(gap(fused.sum, sum), 1e-9);
  EXPECT_LT(gap(fused.distances, space.distances(x, mf::as_batch(points))), 1e-13);
}

TEST_P(Geometry, LogsAndCurvaturesAreDerivativesOfTheSquaredDistance) {
  constexpr double step = 1e-4;
  const Batch y = points.row(1);
  const Batch basis = space.basis(x);
  for (const mf::Distance kind : kinds()) {
    const Pass here = pass(x, y, kind);
    // The slope and the bend of d^2 / 2 along a unit tangent.
    const auto derivatives = [&](const Vector& v) {
      const double ahead = std::pow(pass(space.exp(x, step * v), y, kind).distances[0], 2) / 2;
      const double behind = std::pow(pass(space.exp(x, -step * v), y, kind).distances[0], 2) / 2;
      return std::pair((ahead - behind) / (2 * step),
                       (ahead + behind - std::pow(here.distances[0], 2)) / (step * step));
    };
    double trace = 0;
    for (Index i = 0; i < basis.rows(); ++i) {
      const auto [slope, bend] = derivatives(basis.row(i));
      EXPECT_NEAR(slope, -space.inner(x, here.sum, basis.row(i)), 1e-6);
      EXPECT_FALSE(here.curvature.least > bend + 1e-5);
      EXPECT_FALSE(here.curvature.least > derivatives(unit_tangent(x, i)).second + 1e-5);
      trace += bend;
    }
    // The chords of SPD matrices tell only the order of magnitude.
    const std::string& label = GetParam().label;
    if (kind == mf::Distance::chordal && (label == "product" || label.starts_with("spd"))) continue;
    EXPECT_NEAR(here.curvature.mean, trace / static_cast<double>(basis.rows()), 0.05);
  }
}

// Two points on either side of x make it their mean, where any transport gives the Hessian.
TEST_P(Geometry, DifferencesOfLogsGiveASymmetricHessian) {
  constexpr double step = 1e-7;
  const Vector reach = 0.5 * unit_tangent(x, 7);
  Batch pair(2, space.size());
  pair << space.exp(x, reach).transpose(), space.exp(x, -reach).transpose();
  const auto pull = [&](const Vector& at) {
    return space.transport(at, x, space.logs(at, mf::as_batch(pair)).colwise().mean());
  };
  const auto hessian = [&](const Vector& v) -> Vector {
    return (pull(x) - pull(space.retract(x, step * v))) / step;
  };
  const Vector u = unit_tangent(x, 8);
  const Vector v = unit_tangent(x, 9);
  EXPECT_NEAR(space.inner(x, u, hessian(v)), space.inner(x, v, hessian(u)), 1e-6);
  EXPECT_LT(space.norm(x, hessian(reach) - reach), 1e-6);
}

TEST_P(Geometry, WrittenPointsAreReadBack) {
  EXPECT_LT(space.distance(space.read(space.write(x)), x), 1e-14);
}

INSTANTIATE_TEST_SUITE_P(All, Geometry, testing::ValuesIn(all_cases()), label_of);

}  // namespace test::geometry
