#include <numbers>

#include "cases.hpp"

namespace test::rotations {

using std::numbers::pi;

Json mean_job(const std::string& rows, const std::string& layout = "matrix") {
  return Case::mean_of({{"name", "rotations"}, {"layout", layout}}, write_text("p.csv", rows));
}

Vector flat(const Batch& matrix) { return mf::view(matrix.data(), matrix.size()); }

TEST(Rotations, LogOfAHalfTurnIsItsAxis) {
  const Vector half_turn = Vector{{-41, 12, 24, 12, -31, 36, 24, 36, 23}} / 49;
  const Vector log =
      manifold("rotations", mf::Shape(9)).log(flat(Batch::Identity(3, 3)), half_turn);
  const Vector turn{{log[7], log[2], log[3]}};
  EXPECT_LT(gap(turn[0] > 0 ? turn : -turn, pi / 7 * Vector{{2, 3, 6}}), 1e-14);
}

TEST(Rotations, LogsAtAndNearHalfTurnsAreExactInAnyDimension) {
  const std::vector<std::vector<double>> cases{
      {pi}, {pi - 1e-9}, {pi, pi}, {pi - 1e-9, pi - 2e-9}, {pi, 3, 3}, {pi, pi - 1e-7, 0.1}};
  for (const auto& angles : cases) {
    for (const Index n : {2 * std::ssize(angles), 2 * std::ssize(angles) + 1}) {
      const mf::Manifold space = manifold("rotations", mf::Shape(n, n));
      Batch turn = Batch::Identity(n, n);
      for (Index k = 0; k < std::ssize(angles); ++k) {
        turn(2 * k, 2 * k) = turn(2 * k + 1, 2 * k + 1) = std::cos(angles[k]);
        turn(2 * k, 2 * k + 1) = -(turn(2 * k + 1, 2 * k) = std::sin(angles[k]));
      }
      const Vector x = space.random_point(1);
      const Vector axes = space.random_point(2);
      const mf::BatchView q(axes.data(), n, n);
      const Batch relative = q.transpose().lazyProduct(Batch(turn.lazyProduct(q)));
      const Vector y = flat(mf::BatchView(x.data(), n, n).lazyProduct(relative));
      EXPECT_NEAR(space.distance(x, y), mf::view(angles.data(), n / 2).norm(), 1e-13) << n;
      EXPECT_LT(gap(space.exp(x, space.log(x, y)), y), 1e-13) << n;
    }
  }
}

TEST(Rotations, QuaternionsKeepTheirOrderAndIgnoreTheirSign) {
  const Vector last = numbers(run(mean_job(
      "0,0,0.19866933079506122,0.9800665778412416\n0,0,-0.479425538604203,-0.8775825618903728\n",
      "xyzw"))["estimate"]);
  EXPECT_LT(gap(last, Vector{{0, 0, std::sin(0.35), std::cos(0.35)}}), 1e-10);
  const Vector matrix{{std::cos(0.7), -std::sin(0.7), 0, std::sin(0.7), std::cos(0.7), 0, 0, 0, 1}};
  const auto read = [](const char* layout, const Vector& q) {
    return manifold({{"name", "rotations"}, {"layout", layout}}, mf::Shape(4)).read(q);
  };
  EXPECT_LT(gap(read("xyzw", last), matrix), 1e-10);
  EXPECT_LT(gap(read("wxyz", -Vector{{last[3], 0, 0, last[2]}}), matrix), 1e-10);
}

TEST(Rotations, RepeatedRotationIsItsOwnMeanAtOnce) {
  const std::string row =
      "0.5403023058681398,-0.8414709848078965,0,0.8414709848078965,0.5403023058681398,0,0,0,1\n";
  const Json result = run(mean_job(row + row + row));
  EXPECT_EQ(result["status"], "converged");
  EXPECT_LE(result["rounds"], 2);
  EXPECT_LT(result["loss"], 1e-30);
  EXPECT_NEAR(result["estimate"][1][0], 0.8414709848078965, 1e-14);
}

TEST(Rotations, OppositeRotationsHaveAMeanBetweenThem) {
  const Json result = run(mean_job("1,0,0,0\n0,0,0,1\n", "wxyz"));
  EXPECT_EQ(result["status"], "converged");
  EXPECT_NEAR(result["loss"], pi * pi / 4, 1e-12);
}

TEST(Rotations, BadRowsAreRefusedWithTheReason) {
  EXPECT_THAT(refusal(mean_job("0.955336489125606,-0.29552020666133955,0,0.29552020666133955,"
                               "0.955336489125606,0,0,0,1\n1,0,0,0,1,0,0,0,-1\n")),
              AllOf(HasSubstr("line 2"), HasSubstr("determinant -1")));
  EXPECT_THAT(refusal(mean_job("2,0,0,0,2,0,0,0,2\n")), HasSubstr("orthonormal"));
  EXPECT_THAT(refusal(mean_job("1,0,0,0\n")), HasSubstr("wxyz"));
  EXPECT_THAT(refusal(mean_job("0,0,0,0\n", "wxyz")), HasSubstr("length 0"));
  EXPECT_THAT(refusal(mean_job("1,0,0\n", "xyzw")), HasSubstr("4 columns"));
  EXPECT_THAT(refusal(mean_job("1,0,0\n")), HasSubstr("square"));
}

}  // namespace test::rotations
