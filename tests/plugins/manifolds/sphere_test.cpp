#include <numbers>

#include "support/support.hpp"

namespace test::sphere {

constexpr double pi = std::numbers::pi;

Json mean_job(const std::string& file, const std::string& layout = "unit") {
  return {{"manifold", {{"name", "sphere"}, {"layout", layout}}},
          {"loss", "frechet"},
          {"data", {{"path", file}}}};
}

TEST(Sphere, TinyDistanceKeepsItsDigits) {
  const mf::Manifold space = manifold("sphere", mf::Shape(3));
  EXPECT_NEAR(space.distance(Vector{{0.6, 0.8, 0}}, Vector{{0.6, 0.8, 2e-9}}), 2e-9, 2e-16);
  const Json result = run(mean_job(write_text("p.csv", "0.6,0.8,0\n0.6,0.8,2e-9\n")));
  EXPECT_NEAR(result["loss"], 1e-18, 1e-24);
  EXPECT_NEAR(result["estimate"][2], 1e-9, 1e-15);
}

TEST(Sphere, BatchesOfLogsKeepTheirDigitsAtEveryAngle) {
  for (const Index size : {3, 19}) {
    const mf::Manifold space =
        manifold(json(R"({"name": "sphere", "layout": "vector"})"), mf::Shape(size));
    const Vector x = Vector::Unit(size, 0);
    const Vector angles{{0, 1e-12, 1e-6, 2e-5, 0.1, pi / 2, 3, pi - 1e-5, pi - 1e-9}};
    const Vector heading =
        space.project_tangent(x, normal_rows(1, size, 1).transpose()).normalized();
    Batch points(angles.size(), size);
    for (Index i = 0; i < angles.size(); ++i) {
      points.row(i) = 3 * (std::cos(angles[i]) * x + std::sin(angles[i]) * heading);
    }
    const Batch logs = space.logs(x, mf::as_batch(points));
    const Vector distances = space.distances(x, mf::as_batch(points));
    for (Index i = 0; i < angles.size(); ++i) {
      EXPECT_LE(gap(logs.row(i), angles[i] * heading), 1e-14 * angles[i]) << angles[i];
      EXPECT_NEAR(distances[i], angles[i], 1e-14 * angles[i]);
    }
  }
}

TEST(Sphere, LogOfTheAntipodeHasLengthPi) {
  const mf::Manifold space = manifold("sphere", mf::Shape(3));
  const Vector x = space.random_point(1);
  const Vector tangent = space.log(x, -x);
  EXPECT_NEAR(tangent.norm(), pi, 1e-14);
  EXPECT_LT(gap(space.exp(x, tangent), -x), 1e-14);
}

TEST(Sphere, StartOppositeADataPointReachesTheCircleOfMinimisers) {
  const Json job = with(mean_job(write_text("p.csv", "0,0,1\n0,0,1\n0,0,1\n0,0,-1\n")),
                        R"({"start": [0, 0, 1]})");
  const Json result = run(job);
  EXPECT_EQ(result["status"], "converged");
  EXPECT_NEAR(result["loss"], 3 * pi * pi / 16, 1e-8);
  EXPECT_NEAR(result["estimate"][2], std::sqrt(0.5), 1e-8);
  EXPECT_THAT(result["warnings"].dump(), HasSubstr("not unique"));
}

TEST(Sphere, PointsAroundTheEquatorLeaveTheSaddleForAPole) {
  const Json job =
      with(mean_job(write_text("p.csv", "0,0\n0,120\n0,240\n"), "latlon"), R"({"start": [0, 0]})");
  const Json result = run(job);
  EXPECT_EQ(result["status"], "converged");
  EXPECT_NEAR(result["loss"], pi * pi / 4, 1e-12);
}

TEST(Sphere, MeanAcrossTheDateLineIsWrittenWithinHalfATurn) {
  const Json result = run(mean_job(write_text("p.csv", "0,175\n0,195\n0,-175\n"), "latlon"));
  EXPECT_LT(gap(numbers(result["estimate"]), Vector{{0, -175}}), 1e-9);
}

TEST(Sphere, VectorsOfAnyLengthCountAlike) {
  const Json result =
      run(mean_job(write_text("p.csv", "1e-200,0,0\n0,1e200,0\n0,0,7\n"), "vector"));
  EXPECT_LT(gap(numbers(result["estimate"]), Vector::Constant(3, std::sqrt(1.0 / 3))), 1e-9);
}

TEST(Sphere, RoundedUnitVectorsAreScaledBeforeUse) {
  const Json result = run(mean_job(write_text("p.csv", "1.01,0\n0,0.99\n")));
  EXPECT_LT(gap(numbers(result["estimate"]), Vector::Constant(2, std::sqrt(0.5))), 1e-12);
  EXPECT_NEAR(result["loss"], pi * pi / 16, 1e-14);
}

TEST(Sphere, BadRowsAreNamedByFileLineAndId) {
  write_text("p.csv", "name,lat,lon\n\na,10,20\n# note\nb,95,20\n");
  EXPECT_THAT(refusal(with(mean_job("p.csv", "latlon"), R"({"data": {"id": "name"}})")),
              HasSubstr("p.csv: line 5 (id 'b'): expected a latitude from -90 to 90, found 95"));
  EXPECT_THAT(refusal(mean_job(write_text("q.csv", "10,400\n"), "latlon")),
              HasSubstr("line 1: expected a longitude from -180 to 360, found 400"));
  EXPECT_THAT(refusal(mean_job(write_text("r.csv", "1,0,0\n0,2,0\n"))),
              HasSubstr("line 2: expected a vector of length 1, found length 2"));
  EXPECT_THAT(refusal(mean_job(write_text("s.csv", "1,0,0\n0,0,0\n"), "vector")),
              HasSubstr("line 2: expected a direction, found a vector of length 0"));
  EXPECT_THAT(refusal(mean_job("r.csv", "latlon")), HasSubstr("expects 2 columns"));
}

TEST(Sphere, FirstBadRowOfALargeArrayIsTheOneNamed) {
  Batch points = generated({{"name", "von_mises_fisher"}, {"rows", 50'000}, {"dim", 20}});
  points.row(31'234) *= 3;
  points.row(49'000) *= 2;
  for (const char* shards : {R"({"shards": 1})", R"({"shards": 7})"}) {
    EXPECT_THAT(refusal(with(mean_job(write_npy("p.npy", points)), shards)),
                HasSubstr("p.npy: row 31234 (from 0): expected a vector of length 1"));
  }
}

// The fused pass against the textbook formulas, at widths on both sides of every vector length.
TEST(Sphere, FusedSumMatchesThePlainFormulas) {
  for (const Index width : {2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 100, 301}) {
    const mf::Manifold space =
        manifold({{"name", "sphere"}, {"layout", "vector"}}, mf::Shape(width));
    const Vector x = space.random_point(width);
    const Batch points = normal_rows(261, width, 1000);
    const Vector weights = mf::Random(3).uniform(points.rows());
    Vector sum = Vector::Zero(width);
    Vector distances(points.rows());
    const mf_curvature curvature = space.add_logs(x, mf::as_batch(points), sum.data(),
                                                  [&](Index first, const auto& found, auto out) {
                                                    distances.segment(first, found.size()) = found;
                                                    out = weights.segment(first, found.size());
                                                  });

    Vector plain = Vector::Zero(width);
    double least = 0;
    for (Index i = 0; i < points.rows(); ++i) {
      const Vector y = points.row(i).normalized();
      const double angle = std::acos(x.dot(y));
      EXPECT_NEAR(distances[i], angle, 1e-12) << width;
      plain += weights[i] * angle * (y - x.dot(y) * x).normalized();
      least += weights[i] * (width > 2 ? angle / std::tan(angle) : 1);
    }
    EXPECT_LT(gap(sum, plain), 1e-10) << width;
    EXPECT_NEAR(curvature.least, least, 1e-8) << width;
  }
}

TEST(Sphere, RetractionsReachTheSameMean) {
  const Json job = json(R"({"manifold": {"name": "sphere"}, "loss": "frechet",
      "data": {"generate": {"name": "projected_normal", "rows": 500, "dim": 5}}})");
  const Json projected = run(with(job, R"({"manifold": {"retraction": "projection"}})"));
  EXPECT_LT(gap(numbers(projected["estimate"]), numbers(run(job)["estimate"])), 2e-9);

  const mf::Manifold space = manifold(projected["job"]["manifold"], mf::Shape(2));
  EXPECT_LT(gap(space.retract(Vector{{1, 0}}, Vector{{0, 0.75}}), Vector{{0.8, 0.6}}), 1e-15);
}

// On S^2 the mean cosine is coth(kappa) - 1 / kappa.
TEST(Sphere, VonMisesFisherHasItsClosedFormMean) {
  for (const double kappa : {0.5, 5.0, 1e6}) {
    const Batch points = generated(
        {{"name", "von_mises_fisher"}, {"rows", 200'000}, {"kappa", kappa}, {"mean", {0, 3, 4}}});
    const Vector mean = points.colwise().mean();
    const double shortfall = 1 - (1 / std::tanh(kappa) - 1 / kappa);
    EXPECT_NEAR((1 - mean.dot(Vector{{0, 0.6, 0.8}})) / shortfall, 1, 0.01) << kappa;
    EXPECT_NEAR(mean[0], 0, 0.005);
    EXPECT_LT(gap(points.rowwise().norm(), Vector::Ones(points.rows())), 1e-12);
  }
}

// A coordinate is positive as often as that of the normal draw: Phi(mean / sd).
TEST(Sphere, ProjectedNormalKeepsTheSignsOfItsDraws) {
  const Batch points =
      generated({{"name", "projected_normal"}, {"rows", 100'000}, {"mean", {2, 0, 0}}, {"sd", 2}});
  EXPECT_NEAR((points.col(0).array() > 0).count() / 1e5, 0.841345, 0.004);
  EXPECT_LT(gap(points.rowwise().norm(), Vector::Ones(points.rows())), 1e-12);
}

}  // namespace test::sphere
