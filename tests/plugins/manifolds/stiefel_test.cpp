#include <numbers>

#include "cases.hpp"

namespace test::stiefel {

using std::numbers::pi;

mf::Manifold frames(const std::string& metric, Index rows, Index rank) {
  return manifold({{"name", "stiefel"}, {"metric", metric}}, mf::Shape(rows, rank));
}

Vector turned(double t) {
  return Vector{{std::cos(t), -std::sin(t), std::sin(t), std::cos(t), 0, 0}};
}

TEST(Stiefel, MetricsDifferOnATurnWithinTheSpan) {
  EXPECT_NEAR(frames("canonical", 3, 2).distance(turned(0), turned(0.6)), 0.6, 1e-14);
  EXPECT_NEAR(frames("embedded", 3, 2).distance(turned(0), turned(0.6)), 0.6 * std::sqrt(2), 1e-14);
  EXPECT_NEAR(frames("canonical", 3, 2).distance(turned(0), turned(3)), 3, 1e-14);
}

TEST(Stiefel, ResultNamesItsMetric) {
  const Json job = Case::mean_of({{"name", "stiefel"}, {"rank", 1}}, write_text("p.csv", "1,0\n"));
  EXPECT_EQ(run(job)["metrics"]["metric"], "canonical");
}

TEST(Stiefel, FlippedColumnIsAHalfTurnAway) {
  const Vector x{{1, 0, 0, 1, 0, 0, 0, 0, 0, 0}};
  const Vector y{{1, 0, 0, -1, 0, 0, 0, 0, 0, 0}};
  for (const std::string metric : {"canonical", "embedded"}) {
    const mf::Manifold space = frames(metric, 5, 2);
    EXPECT_NEAR(space.distance(x, y), pi, 1e-13);
    EXPECT_LT(gap(space.exp(x, space.log(x, y)), y), 1e-13);
  }
}

TEST(Stiefel, TwoColumnsInSpaceAreARotation) {
  const mf::Manifold turns = manifold("rotations", mf::Shape(3, 3));
  const auto two_columns = [](const Vector& r) {
    return Vector{{r[0], r[1], r[3], r[4], r[6], r[7]}};
  };
  for (uint64_t seed = 0; seed < 40; seed += 2) {
    const Vector x = turns.random_point(seed);
    const Vector y = turns.random_point(seed + 1);
    EXPECT_NEAR(frames("canonical", 3, 2).distance(two_columns(x), two_columns(y)),
                turns.distance(x, y), 1e-12);
  }
}

TEST(Stiefel, LogsConvergeBetweenUniformFrames) {
  for (const std::string metric : {"canonical", "embedded"}) {
    for (const auto& [rows, rank] : {std::pair{3, 2}, {4, 2}, {6, 3}, {6, 5}, {12, 4}}) {
      const mf::Manifold space = frames(metric, rows, rank);
      const mf::Manifold other =
          frames(metric == "canonical" ? "embedded" : "canonical", rows, rank);
      int missed = 0;
      int longer = 0;
      for (uint64_t seed = 0; seed < 400; seed += 2) {
        const Vector x = space.random_point(seed);
        const Vector y = space.random_point(seed + 1);
        const Vector log = space.log(x, y);
        missed += gap(space.exp(x, log), y) < 1e-11 ? 0 : 1;
        // The other metric's geodesic is also a path between them.
        longer += space.norm(x, log) > space.norm(x, other.log(x, y)) + 1e-9 ? 1 : 0;
      }
      EXPECT_EQ(missed, 0) << metric << " " << rows << " x " << rank;
      EXPECT_EQ(longer, 0) << metric << " " << rows << " x " << rank;
    }
  }
}

TEST(Stiefel, BadRowsAreRefusedWithTheReason) {
  const Json choice{{"name", "stiefel"}, {"rank", 2}};
  EXPECT_THAT(refusal(Case::mean_of(choice, write_text("p.csv", "1,0,0,1,0,0\n1,1,0,1,0,0\n"))),
              AllOf(HasSubstr("line 2"), HasSubstr("orthonormal")));
  EXPECT_THAT(refusal(Case::mean_of(choice, write_text("p.csv", "1,0,0,1\n1,0,0,1\n1,0,0,-1\n"))),
              HasSubstr("determinant"));
}

}  // namespace test::stiefel
