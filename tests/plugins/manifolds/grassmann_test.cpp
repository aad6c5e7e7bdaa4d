#include <numbers>

#include "support/support.hpp"

namespace test::grassmann {

Json choice(Index rank, const std::string& retraction = "polar") {
  return {{"name", "grassmann"}, {"rank", rank}, {"retraction", retraction}};
}

// Lines in the plane of the first two axes, joined with the third axis.
Vector plane_at(double angle) {
  return Vector{{std::cos(angle), 0, std::sin(angle), 0, 0, 1, 0, 0}};
}

TEST(Grassmann, RightAngleHasADistanceAndALog) {
  const mf::Manifold space = manifold("grassmann", mf::Shape(4, 2));
  const Vector x{{1, 0, 0, 1, 0, 0, 0, 0}};
  const Vector y{{1, 0, 0, 0, 0, 0.6, 0, 0.8}};
  EXPECT_NEAR(space.distance(x, y), std::numbers::pi / 2, 1e-14);
  EXPECT_LT(space.distance(space.exp(x, space.log(x, y)), y), 1e-14);
  EXPECT_FALSE(mf::within_domain([&] { space.inverse_retract(x, y); }));
}

TEST(Grassmann, TinyAnglesKeepTheirDigits) {
  const mf::Manifold space = manifold(choice(2), mf::Shape(8));
  const Vector y = space.read(Vector{{1, 0, 0, 1, 3e-10, 0, 0, 4e-10}});
  EXPECT_NEAR(space.distance(Vector{{1, 0, 0, 1, 0, 0, 0, 0}}, y), 5e-10, 1e-20);
}

// A gradient of rounding that is not tangent would stall a solver on data with no variance.
TEST(Grassmann, LogBetweenBasesOfOneSubspaceIsTangent) {
  const mf::Manifold space = manifold(choice(1), mf::Shape(14));
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Vector x = space.random_point(seed);
    EXPECT_LT(std::abs(x.dot(space.log(x, -x))), 1e-28);
  }
}

TEST(Grassmann, MeansOfPlanesAboutOneAxisHaveClosedForms) {
  Batch rows(3, 8);
  rows << plane_at(0).transpose(), -5 * plane_at(0.2).transpose(), plane_at(1).transpose();
  const Json job{{"manifold", "grassmann"},
                 {"loss", "frechet"},
                 {"data", {{"path", write_npy("p.npy", rows, {3, 4, 2})}}}};
  EXPECT_LT(gap(numbers(run(job)["estimate"]), plane_at(0.4)), 1e-9);
  const double chordal =
      std::atan2(std::sin(0.4) + std::sin(2), 1 + std::cos(0.4) + std::cos(2)) / 2;
  const Json result = run(with(job, R"({"loss": {"name": "frechet", "distance": "extrinsic"}})"));
  EXPECT_LT(gap(numbers(result["estimate"]), plane_at(chordal)), 1e-9);
}

TEST(Grassmann, BothRetractionsOfTallMatricesAreInverted) {
  for (const char* retraction : {"polar", "qr"}) {
    const mf::Manifold space = manifold(choice(6, retraction), mf::Shape(40000, 0));
    const Vector x = space.random_point(1);
    const Vector v = space.project_tangent(x, space.random_point(2));
    const Vector y = space.retract(x, v);
    EXPECT_LT(gap(space.project(y), y), 1e-15);
    EXPECT_LT(gap(space.inverse_retract(x, y), v), 1e-14);
    EXPECT_LT(gap(space.transport(x, y, space.log(x, y)), -space.log(y, x)), 1e-14);
  }
}

TEST(Grassmann, NearlyDependentColumnsStillSpanTheirSubspace) {
  const mf::Manifold space = manifold(choice(2), mf::Shape(4, 0));
  const Vector x = space.project(Vector{{1, 1, 0, 1e-11, 0, 0, 0, 0}});
  EXPECT_LT(gap(space.write(x), Vector{{1, 0, 0, 1, 0, 0, 0, 0}}), 1e-15);
  EXPECT_THAT(refusal([&] {
                space.read(Vector{{1, 2, 2, 4, 3, 6, 0, 0}});
              }),
              HasSubstr("lower rank"));
}

TEST(Grassmann, RankMustBeGivenAndFit) {
  EXPECT_THAT(refusal([] { manifold("grassmann", mf::Shape(3, 0)); }), HasSubstr("\"rank\""));
  EXPECT_THAT(refusal([] { manifold(choice(5), mf::Shape(3, 0)); }), HasSubstr("rank 5 exceeds"));
  EXPECT_THAT(refusal([] { manifold(choice(2), mf::Shape(7)); }), HasSubstr("multiple"));
  EXPECT_EQ(manifold(choice(3), mf::Shape(3, 0)).dimension(), 0);
}

}  // namespace test::grassmann
