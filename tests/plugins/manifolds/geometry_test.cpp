// What the bundled manifolds promise beyond the conformance checks.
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
  Batch points = GetParam().points(2, 0.4);
  Vector x = point(0);
};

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

TEST_P(Geometry, TheFusedPassKeepsTheDigitsOfTinyDistances) {
  for (const double length : {1e-5, 1e-8, 1e-11}) {
    const Vector y = space.exp(x, length * unit_tangent(x, 2));
    EXPECT_NEAR(pass(x, y.transpose(), mf::Distance::geodesic).distances[0], length, 1e-14);
  }
}

TEST_P(Geometry, ParallelTransportCarriesAGeodesicsVelocity) {
  if (!GetParam().parallel) return;
  const Vector y = point(1);
  EXPECT_LT(gap(space.transport(x, y, space.log(x, y)), -space.log(y, x)), 1e-12);
}

TEST_P(Geometry, MeanCurvatureIsThatOfTheSquaredDistance) {
  constexpr double step = 1e-4;
  const Batch y = points.row(1);
  const Batch basis = space.basis(x);
  for (const mf::Distance kind : kinds()) {
    const Pass here = pass(x, y, kind);
    double trace = 0;
    for (Index i = 0; i < basis.rows(); ++i) {
      const Vector v = step * basis.row(i);
      const double ahead = pass(space.exp(x, v), y, kind).distances[0];
      const double behind = pass(space.exp(x, -v), y, kind).distances[0];
      trace +=
          ((ahead * ahead + behind * behind) / 2 - std::pow(here.distances[0], 2)) / (step * step);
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

INSTANTIATE_TEST_SUITE_P(All, Geometry, testing::ValuesIn(all_cases()), label_of);

}  // namespace test::geometry
