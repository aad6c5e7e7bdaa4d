#include <numbers>

#include "cases.hpp"

namespace test::kendall {

double distance(const Vector& x, const Vector& y, Index dim = 2) {
  const mf::Manifold space = manifold({{"name", "kendall"}, {"dim", dim}}, mf::Shape(x.size()));
  return space.distance(space.read(x), space.read(y));
}

TEST(Kendall, PlaceSizeAndTurnVanishButAMirrorDoesNot) {
  const Vector x{{0, 0, 4, 0, 1, 2}};
  EXPECT_LT(distance(x, Vector{{5e6, -7e6, 5e6, -6996000, 4998000, -6999000}}), 1e-15);
  EXPECT_LT(distance(1e-200 * x, 1e200 * x), 1e-15);
  EXPECT_NEAR(distance(x, Vector{{0, 0, 4, 0, 1, -2}}), 0.9528719850301569, 1e-14);
  EXPECT_LT(distance(Vector{{0, 0, 0, 4, 0, 0, 1, 2, 0}}, Vector{{0, 0, 0, 4, 0, 0, 1, -2, 0}}, 3),
            1e-15);
}

TEST(Kendall, MirroredRegularShapesLieAtTheCutLocus) {
  const std::vector<std::tuple<Vector, Index, double>> cases{
      {Vector{{1, 0, 0, 1, -1, 0, 0, -1}}, 2, std::numbers::pi / 2},
      {Vector{{1, 1, 1, 1, -1, -1, -1, 1, -1, -1, -1, 1}}, 3, std::acos(1.0 / 3)}};
  for (const auto& [shape, dim, angle] : cases) {
    const mf::Manifold space = manifold("kendall", mf::Shape(4, dim));
    const Vector x = space.read(shape);
    Vector mirrored = x;
    for (Index i = 0; i < x.size(); i += dim) mirrored[i] *= -1;
    EXPECT_NEAR(space.log(x, mirrored).norm(), angle, 1e-14);
    EXPECT_LT(space.distance(space.exp(x, space.log(x, mirrored)), mirrored), 1e-14);
  }
}

TEST(Kendall, CollinearShapesInSpaceHaveAMean) {
  const Json result =
      run(Case::mean_of({{"name", "kendall"}, {"dim", 3}},
                        write_text("p.csv", "-1,0,0,0,0,0,1,0,0\n0,0,0,0,0,0,0,0,3\n")));
  EXPECT_EQ(result["status"], "converged");
  EXPECT_NEAR(result["loss"], std::pow(std::numbers::pi / 12, 2), 1e-12);
}

// Beyond pi / 4 each row bends the loss down in some direction, so the solver must look for a
// saddle.
TEST(Kendall, WideDataNeedFewRoundsToRuleOutASaddle) {
  Json job = Case::mean_of("kendall", "");
  job["data"] = json(R"({"generate": {"name": "kendall_normal", "landmarks": 37, "rows": 20000}})");
  const Json result = run(job);
  EXPECT_EQ(result["status"], "converged");
  EXPECT_LE(result["rounds"], 12);
}

TEST(Kendall, CollapsedShapeIsRefusedByItsId) {
  Json job = Case::mean_of("kendall", write_text("p.csv",
                                                 "id,a,b,c,d,e,f\nfine,0,0,4,0,1,2\n"
                                                 "speck,2,2,2,2,2,2\n"));
  job["data"]["id"] = "id";
  EXPECT_THAT(refusal(job), AllOf(HasSubstr("line 3"), HasSubstr("speck"), HasSubstr("collapsed")));
  EXPECT_THAT(refusal([] { manifold("kendall", mf::Shape(7)); }), HasSubstr("7 columns"));
  EXPECT_THAT(refusal([] { manifold("kendall", mf::Shape(3, 8)); }), HasSubstr("2 or 3"));
}

}  // namespace test::kendall
