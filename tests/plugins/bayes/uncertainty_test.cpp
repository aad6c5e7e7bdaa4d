#include <cmath>
#include <numbers>

#include "common.hpp"
#include "manifork/distance_sandwich.hpp"
#include "manifork/gaussian_ball.hpp"

namespace test::uncertainty {

Json mean_job(const Json& manifold, const Batch& rows, const char* strategy = "ilea") {
  return {{"manifold", manifold},
          {"loss", "frechet"},
          {"strategy", strategy},
          {"data", {{"path", write_npy("rows.npy", rows)}}},
          {"shards", 4},
          {"further_starts", false},
          {"uncertainty", Json::object()}};
}

// Tangent Gaussians at the north pole, wrapped. Their mean is the pole, by symmetry.
Batch about_the_pole(Index count, double long_sd, double short_sd, uint64_t seed) {
  Batch rows = normal_rows(count, 3, seed);
  for (double* row = rows.data(); row < rows.data() + rows.size(); row += 3) {
    const double length = std::hypot(long_sd * row[0], short_sd * row[1]);
    row[0] *= long_sd * std::sin(length) / length;
    row[1] *= short_sd * std::sin(length) / length;
    row[2] = std::cos(length);
  }
  return rows;
}

Batch scatter(const Batch& rows) {
  const Batch gaps = rows.rowwise() - rows.colwise().mean();
  return product(gaps.transpose(), gaps);
}

TEST(GaussianBall, MatchesClosedForms) {
  for (const double level : {0.01, 0.5, 0.95, 0.999999}) {
    const double one = mf::ball_radius(Vector::Constant(1, 4), level);
    EXPECT_NEAR(std::erf(one / 2 / std::numbers::sqrt2), level, 1e-9);
    EXPECT_NEAR(mf::ball_radius(Vector::Ones(2), level), std::sqrt(-2 * std::log1p(-level)), 1e-8);
    // Each pair of equal variances is an exponential variable.
    const double x = std::pow(mf::ball_radius(numbers({50, 50, 1, 1}), level), 2);
    EXPECT_NEAR((50 * std::exp(-x / 100) - std::exp(-x / 2)) / 49, 1 - level, 1e-9);
  }
  // The tail of a chi-square of 1000 is the head of a Poisson law.
  const double half = std::pow(mf::ball_radius(Vector::Ones(1000), 0.95), 2) / 2;
  double tail = 0;
  for (int k = 0; k < 500; ++k) tail += std::exp(k * std::log(half) - half - std::lgamma(k + 1));
  EXPECT_NEAR(tail, 0.05, 1e-9);
  EXPECT_EQ(mf::ball_radius(Vector::Zero(3), 0.95), 0);
}

TEST(Uncertainty, OfAFlatMeanIsTheSampleCovarianceOverNAndTakesOneRound) {
  Batch rows = normal_rows(50, 3, 1);
  rows.col(1) += 5 * rows.col(0);
  for (const char* strategy : {"ilea", "allreduce", "naive"}) {
    const Json job = mean_job("euclidean", rows, strategy);
    const Json result = run(job);
    const Batch covariance = scatter(rows) / (49 * 50);
    EXPECT_LT(relative_gap(ambient_covariance(result["uncertainty"]), covariance), 1e-7);
    EXPECT_LT(gap(numbers(result["uncertainty"]["variance"]), covariance.diagonal()), 1e-7);
    EXPECT_EQ(result["rounds"],
              run(with(job, R"({"uncertainty": null})"))["rounds"].get<int>() + 1);
  }
}

TEST(Uncertainty, TreatsWeightsAsRelative) {
  Batch rows = normal_rows(40, 2, 2);
  rows.col(1) = 1e6 * rows.col(1).cwiseAbs();
  const Eigen::ArrayXd w = rows.col(1) / rows.col(1).sum();
  const Eigen::ArrayXd gaps = rows.col(0).array() - (w * rows.col(0).array()).sum();
  const double variance = (w * gaps).square().sum() / (1 - w.square().sum());
  const Json region =
      run(with(mean_job("euclidean", rows), R"({"data": {"weights": 1}})"))["uncertainty"];
  EXPECT_NEAR(region["radius"], 1.959963985 * std::sqrt(variance), 1e-7);
}

TEST(Uncertainty, OnTheSphereMatchesTheAnalyticSandwich) {
  const Batch rows = about_the_pole(60, 0.8, 0.3, 3);
  for (const bool intrinsic : {true, false}) {
    const Json loss = {{"name", "frechet"}, {"distance", intrinsic ? "intrinsic" : "extrinsic"}};
    const Json result = run(with(mean_job("sphere", rows), "loss", loss));
    const Batch basis = matrix(result["uncertainty"]["basis"]);
    Batch hessian = Batch::Zero(2, 2);
    Batch outer = hessian;
    for (Index i = 0; i < rows.rows(); ++i) {
      const double d = std::acos(rows.row(i).dot(numbers(result["estimate"])));
      const Batch u = product(basis, rows.row(i).transpose()) / std::sin(d);
      const Batch radial = product(u, u.transpose());
      const Batch across = Batch::Identity(2, 2) - radial;
      hessian += intrinsic ? Batch(radial + d / std::tan(d) * across)
                           : Batch(std::cos(d) * (radial + across));
      outer += std::pow(intrinsic ? d : std::sin(d), 2) * radial * 60 / 59;
    }
    EXPECT_LT(relative_gap(matrix(result["uncertainty"]["covariance"]),
                           product(inverse(hessian), product(outer, inverse(hessian)))),
              1e-5);
  }
}

// A congruence is an isometry of the affine metric, and far from one of the dot product.
TEST(Uncertainty, FollowsTheManifoldsMetric) {
  const Batch rows = generated(json(R"({"name": "spd_normal", "dim": 2, "sd": 0.5, "rows": 80})"));
  Batch stretched = rows;
  stretched.col(0) *= 1e4;
  stretched.middleCols(1, 2) *= 1e2;
  for (const char* strategy : {"ilea", "consensus"}) {
    const double radius = run(mean_job("spd", rows, strategy))["uncertainty"]["radius"];
    EXPECT_NEAR(run(mean_job("spd", stretched, strategy))["uncertainty"]["radius"], radius, 2e-4);
    EXPECT_NEAR(radius, 0.5 * std::sqrt(7.81 / 80), 0.03);
  }
}

// Lines through points near the pole are as far apart as the points, and so nearly are the chords.
TEST(Uncertainty, AgreesOnAQuotientAndForChords) {
  const Batch rows = about_the_pole(80, 0.03, 0.01, 4);
  const double radius = run(mean_job("sphere", rows))["uncertainty"]["radius"];
  Batch lines = rows;
  for (Index i = 0; i < lines.rows(); i += 3) lines.row(i) *= -1;
  const Json job = mean_job({{"name", "grassmann"}, {"rank", 1}}, lines);
  EXPECT_NEAR(run(job)["uncertainty"]["radius"], radius, 1e-7);
  EXPECT_NEAR(run(with(job, "strategy", "consensus"))["uncertainty"]["radius"], radius,
              0.05 * radius);
  const Json chords = with(job, "loss", {{"name", "frechet"}, {"distance", "extrinsic"}});
  EXPECT_NEAR(run(chords)["uncertainty"]["radius"], radius, 0.01 * radius);
}

// For standard normal rows the median's variance is pi / 2n on the line and 4 / (pi n) in the
// plane.
TEST(DistanceSandwich, GivesAMediansVariance) {
  constexpr Index count = 20'000;
  for (const Index dimension : {1, 2}) {
    const Batch values = normal_rows(count, dimension, 5);
    mf_rows raw{};
    raw.count = count;
    const mf::Rows rows = mf::Rows(&raw).with_values(values);
    const mf::Manifold space = manifold("euclidean", mf::Shape(dimension));
    const mf::Frame frame = mf::Frame::at(space, values.row(0).transpose() * 0);
    const mf::Sandwich sums = mf::distance_sandwich(
        space, rows, frame,
        {[](double d) { return 1 / d; }, mf::median_smoothing(space, rows, frame.point, count)});
    EXPECT_NEAR(sums.covariance()(0, 0) * count,
                dimension == 1 ? std::numbers::pi / 2 : 4 / std::numbers::pi, 0.1);
  }
}

TEST(Uncertainty, RefusesWhatItCannotEstimate) {
  EXPECT_THAT(refusal(mean_job("euclidean", normal_rows(4, 5, 1))), HasSubstr("more than 5 rows"));
  EXPECT_THAT(refusal(mean_job("euclidean", normal_rows(4, 1001, 1))), HasSubstr("found 1001"));
  const Json job = mean_job("euclidean", normal_rows(7, 1, 1), "consensus");
  EXPECT_THAT(refusal(job), AllOf(HasSubstr("shard "), HasSubstr("found 1"), HasSubstr("ilea")));
  EXPECT_THAT(refusal(with(job, "strategy", "rbcm")),
              HasSubstr("needs a loss that offers posterior/1"));
}

TEST(Uncertainty, OfEqualRowsIsZero) {
  const Batch rows = about_the_pole(1, 1, 1, 1).replicate(12, 1);
  for (const char* strategy : {"ilea", "consensus"}) {
    const Json result = run(mean_job("sphere", rows, strategy));
    EXPECT_LT(result["uncertainty"]["radius"], 1e-12);
    EXPECT_EQ(warnings(result), "[]");
  }
}

TEST(Uncertainty, IsGivenForEachGroupThatHasTheRows) {
  write_text("rows.csv", "g,x\na,1\na,2\na,6\nb,4\n");
  const Json groups = run(json(R"({"manifold": "euclidean", "loss": "frechet", "uncertainty": {},
    "data": {"path": "rows.csv", "group_by": "g"}})"))["groups"];
  EXPECT_NEAR(groups["a"]["uncertainty"]["variance"][0], 7.0 / 3, 1e-6);
  EXPECT_TRUE(groups["b"]["uncertainty"]["radius"].is_null());
}

TEST(TangentCombination, GivesThePooledRegionOnAFlatSpaceHoweverShardsDiffer) {
  Batch rows = normal_rows(40, 2, 6);
  rows.topRows(10).array() += 5;
  const Json result = run(mean_job("euclidean", rows, "consensus"));
  EXPECT_LT(gap(numbers(result["estimate"]), rows.colwise().mean()), 1e-8);
  EXPECT_LT(relative_gap(ambient_covariance(result["uncertainty"]), scatter(rows) / (39 * 40)),
            1e-7);
  EXPECT_EQ(result["rounds"], 2);
}

TEST(TangentCombination, GivesThePosteriorOfALikelihood) {
  const Batch rows = about_the_pole(40, 0.01, 0.01, 7);
  const Json job =
      with(mean_job("sphere", rows), "loss", {{"name", "frechet"}, {"noise_variance", 3}});
  for (const char* strategy : {"consensus", "wasp", "bcm"}) {
    const Json region = run(with(job, "strategy", strategy))["uncertainty"];
    EXPECT_LT(relative_gap(matrix(region["covariance"]), Batch::Identity(2, 2) * 3 / 40), 1e-3);
  }
}

TEST(TangentCombination, TheMedianLeavesOutStrayShards) {
  Batch rows = about_the_pole(400, 0.1, 0.1, 8);
  rows.topRows(80).col(0).swap(rows.topRows(80).col(2));
  const Json job = with(mean_job("sphere", rows, "consensus"), "shards", 10);

  const Json median = run(with(job, "strategy", {{"name", "bayes"}, {"combiner", "median"}}));
  EXPECT_EQ(numbers(median["metrics"]["shard_weights"]).head(2).sum(), 0);
  EXPECT_LT(std::acos(median["estimate"][2].get<double>()), median["uncertainty"]["radius"]);
  EXPECT_LT(median["uncertainty"]["radius"], 0.05);
}

// Of the ball and of the ellipse, in 2,000 data sets of 400 rows.
void expect_coverage(const char* strategy, int shards, double long_sd, double short_sd) {
  constexpr int trials = 2000;
  double in_ball = 0;
  double in_ellipse = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const Json job = mean_job("sphere", about_the_pole(400, long_sd, short_sd, trial), strategy);
    const Json result = run(with(job, "shards", shards), 1);
    const Json& region = result["uncertainty"];
    const double distance = std::acos(result["estimate"][2].get<double>());
    const Batch pole = matrix(region["basis"]).col(2) * distance / std::sin(distance);
    const double squared =
        product(pole.transpose(), product(inverse(matrix(region["covariance"])), pole))(0, 0);
    in_ball += distance <= region["radius"] ? 1.0 / trials : 0;
    in_ellipse += squared <= -2 * std::log(0.05) ? 1.0 / trials : 0;
  }
  testing::Test::RecordProperty("coverage", fmt::format("{:.4f} {:.4f}", in_ball, in_ellipse));
  EXPECT_NEAR(in_ball, 0.95, 0.02);
  EXPECT_NEAR(in_ellipse, 0.95, 0.02);
}

TEST(Coverage, OfIleaDoesNotDependOnTheShards) {
  const Json job = mean_job("sphere", about_the_pole(400, 0.6, 0.1, 0));
  const Batch covariance = ambient_covariance(run(job)["uncertainty"]);
  for (const int shards : {1, 80, 400}) {
    EXPECT_LT(relative_gap(ambient_covariance(run(with(job, "shards", shards))["uncertainty"]),
                           covariance),
              1e-5);
  }
}

TEST(Coverage, OfIleaOnRoundData) { expect_coverage("ilea", 2, 0.5, 0.5); }
TEST(Coverage, OfIleaOnStretchedData) { expect_coverage("ilea", 2, 0.6, 0.1); }
// Five rows a shard, spread over most of the sphere.
TEST(Coverage, OfConsensusOnRoundData) { expect_coverage("consensus", 80, 0.7, 0.7); }
TEST(Coverage, OfConsensusOnStretchedData) { expect_coverage("consensus", 20, 0.6, 0.1); }

}  // namespace test::uncertainty
