#include "cases.hpp"

namespace test::hyperbolic {

Json choice(const std::string& layout) { return {{"name", "hyperbolic"}, {"layout", layout}}; }

Json mean_job(const std::string& layout, const std::string& rows) {
  return Case::mean_of(choice(layout), write_text("p.csv", rows));
}

TEST(Hyperbolic, TinyDistanceKeepsItsDigits) {
  const mf::Manifold space = manifold(choice("hyperboloid"), mf::Shape(3));
  EXPECT_NEAR(space.distance(space.read(Vector{{5.0990195135927845, 3, 4}}),
                             space.read(Vector{{5.09901952143743, 3, 4.00000001}})),
              6.201736686998981e-09, 1e-15);
}

TEST(Hyperbolic, BallDistanceHasItsClosedForm) {
  const mf::Manifold space = manifold("hyperbolic", mf::Shape(2));
  EXPECT_NEAR(space.distance(space.read(Vector{{0.6, 0}}), space.read(Vector{{0, 0.8}})),
              std::acosh(1 + 2 / (0.64 * 0.36)), 1e-14);
}

TEST(Hyperbolic, PointsFarOutKeepTheirDistanceAndMean) {
  const mf::Manifold space = manifold(choice("hyperboloid"), mf::Shape(3));
  const Batch rows{{std::cosh(20), std::sinh(20), 0}, {std::cosh(21), std::sinh(21), 0}};
  EXPECT_NEAR(space.distance(space.read(rows.row(0)), space.read(rows.row(1))), 1, 1e-14);
  const Json result = run(Case::mean_of(choice("hyperboloid"), write_npy("p.npy", rows)));
  EXPECT_EQ(result["status"], "converged");
  EXPECT_NEAR(std::asinh(result["estimate"][1].get<double>()), 20.5, 1e-8);
}

TEST(Hyperbolic, BadRowsAreRefusedWithTheReason) {
  EXPECT_THAT(refusal(mean_job("ball", "0,0\n0,1\n")),
              AllOf(HasSubstr("line 2"), HasSubstr("inside the unit ball")));
  EXPECT_THAT(refusal(mean_job("hyperboloid", "-1,0,0\n")), HasSubstr("time coordinate"));
  EXPECT_THAT(refusal(mean_job("hyperboloid", "3,4,5.099\n")), HasSubstr("first column"));
}

}  // namespace test::hyperbolic
