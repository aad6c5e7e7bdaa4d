#include <cmath>

#include "common.hpp"

namespace test::regression {

Batch design(const Batch& rows) {
  Batch x = Batch::Ones(rows.rows(), rows.cols());
  x.rightCols(rows.cols() - 1) = rows.leftCols(rows.cols() - 1);
  return x;
}

Batch drawn(const char* family, int rows, int features, double scale_ratio = 1) {
  return generated({{"name", "regression"},
                    {"family", family},
                    {"rows", rows},
                    {"features", features},
                    {"scale_ratio", scale_ratio},
                    {"correlation", 0.5}});
}

Json job_for(const Batch& rows, std::string_view loss = "{}") {
  return {{"loss", with({{"name", "regression"}}, loss)},
          {"data", {{"path", write_npy("rows.npy", rows)}}},
          {"shards", 4}};
}

struct Law {
  Batch mean;
  Batch covariance;
};

Law conjugate(const Batch& rows, double noise_variance, double prior_variance) {
  const Batch x = design(rows);
  const Batch covariance = inverse(product(x.transpose(), x) / noise_variance +
                                   Batch::Identity(x.cols(), x.cols()) / prior_variance);
  return {product(covariance, product(x.transpose(), rows.rightCols(1))) / noise_variance,
          covariance};
}

// Of the mean logistic loss with a prior, each entry relative to its feature's size.
double scaled_gradient(const Batch& rows, const Json& result) {
  const Batch x = design(rows);
  const Vector beta = numbers(result["estimate"]);
  const Batch errors = 1 / (1 + (-product(x, beta)).array().exp()) - rows.rightCols(1).array();
  const Vector gradient = product(x.transpose(), errors).col(0) +
                          beta.cwiseQuotient(numbers(result["metrics"]["prior_variance"]));
  return gradient.cwiseQuotient(x.cwiseAbs().colwise().sum().transpose()).norm();
}

TEST(Regression, ExactMethodsGiveTheConjugatePosteriorOnUnequalShards) {
  const Batch rows = drawn("linear", 200, 3, 100);
  Json job = job_for(rows, R"({"noise_variance": 2, "prior_variance": 0.5})");
  job.erase("shards");
  job["data"]["path"] = {write_npy("a.npy", rows.topRows(2)),
                         write_npy("b.npy", rows.middleRows(2, 38)),
                         write_npy("c.npy", rows.bottomRows(160))};
  const Law pooled = conjugate(rows, 2, 0.5);
  for (const Json& strategy : {Json("bayes"), Json("bcm"), method("likelihood", "gpoe")}) {
    const Json result = run(with(job, "strategy", strategy));
    EXPECT_LT(relative_gap(numbers(result["estimate"]), pooled.mean), 1e-11) << strategy;
    EXPECT_LT(relative_gap(matrix(result["uncertainty"]["covariance"]), pooled.covariance), 1e-11);
  }
  EXPECT_LT(relative_gap(numbers(run(job)["estimate"]), pooled.mean), 1e-9);
}

// The Hessian times the posterior's covariance is the identity, here on one vector.
TEST(Regression, TheLaplaceCovarianceInvertsTheHessianAtAnyWidth) {
  for (const int features : {2, 4, 30, 400}) {
    const Batch rows = drawn("logistic", 301, features);
    const Json job = job_for(rows, R"({"family": "logistic", "prior_variance": 0.5})");
    const Json result = run(with(job, R"({"strategy": "consensus", "shards": 1})"));
    EXPECT_LT(scaled_gradient(rows, result), 1e-10);
    const Batch x = design(rows);
    const Eigen::ArrayXd p = 1 / (1 + (-product(x, numbers(result["estimate"]))).array().exp());
    const Batch v = normal_rows(features + 1, 1, 1);
    const Batch image = product(matrix(result["uncertainty"]["covariance"]), v);
    const Vector pulls = p * (1 - p) * product(x, image).col(0).array();
    EXPECT_LT(relative_gap(product(x.transpose(), pulls) + 2 * image, v), 1e-6) << features;
  }
}

// The root of a 2 x 2 matrix is (A + sqrt(det) I) / sqrt(trace + 2 sqrt(det)).
Batch root(const Batch& a) {
  const double s = std::sqrt(a(0, 0) * a(1, 1) - a(0, 1) * a(1, 0));
  return (a + s * Batch::Identity(2, 2)) / std::sqrt(a.trace() + 2 * s);
}

TEST(Regression, FullMatrixCombinersFollowTheirDefinitions) {
  Batch rows = drawn("linear", 40, 1);
  rows.topRows(10).col(0).array() += 3;
  const Json job = job_for(rows, R"({"noise_variance": 1, "prior_variance": 2})");
  const Json wasp = run(with(job, "strategy", "wasp"));
  const Batch centre = matrix(wasp["uncertainty"]["covariance"]);
  Batch mean = Batch::Zero(2, 1);
  Batch fixed_point = Batch::Zero(2, 2);
  Batch averaged = fixed_point;
  Eigen::ArrayXd robust = Eigen::ArrayXd::Constant(2, 0.5);
  for (Index shard = 0; shard < 4; ++shard) {
    const Law tempered = conjugate(rows.middleRows(10 * shard, 10), 0.25, 2);
    mean += tempered.mean / 4;
    fixed_point += root(product(root(centre), product(tempered.covariance, root(centre)))) / 4;
    averaged += tempered.covariance / 4;
    const Eigen::ArrayXd v = conjugate(rows.middleRows(10 * shard, 10), 1, 2).covariance.diagonal();
    robust += (2 / v).log() / 2 * (1 / v - 0.5);
  }
  EXPECT_LT(relative_gap(numbers(wasp["estimate"]), mean), 1e-12);
  EXPECT_LT(relative_gap(centre, fixed_point), 1e-11);
  const Json average = run(with(job, "strategy", method("prior", "average")));
  EXPECT_LT(relative_gap(matrix(average["uncertainty"]["covariance"]), averaged), 1e-12);
  EXPECT_LT(gap(numbers(run(with(job, "strategy", "rbcm"))["uncertainty"]["variance"]), 1 / robust),
            1e-12);
  EXPECT_LT(relative_gap(numbers(run(with(job, "strategy", "naive"))["estimate"]), mean), 1e-9);
}

TEST(Regression, DefaultsGiveLeastSquaresAndItsErrorsInAnyUnits) {
  Batch rows = drawn("linear", 300, 4, 1e8);
  rows.col(4) = 1e6 * rows.col(4).array() + 1e9;
  const Law fit = conjugate(rows, 1, 1e300);
  const Batch residuals = product(design(rows), fit.mean) - rows.rightCols(1);
  const double noise = residuals.squaredNorm() / 295;
  const Batch scaled = residuals.col(0).asDiagonal() * design(rows);
  const Batch robust =
      product(fit.covariance, product(product(scaled.transpose(), scaled), fit.covariance));
  for (const bool bayes : {true, false}) {
    const Json result = run(with(with(job_for(rows), "strategy", bayes ? "consensus" : "ilea"),
                                 "uncertainty", Json::object()));
    const Vector variances =
        bayes ? Vector(noise * fit.covariance.diagonal()) : robust.diagonal() * 300 / 299;
    EXPECT_EQ(result["status"], bayes ? "completed" : "converged");
    EXPECT_LT(gap(numbers(result["estimate"]).cwiseQuotient(fit.mean.col(0)), Vector::Ones(5)),
              1e-7);
    EXPECT_LT(
        gap(numbers(result["uncertainty"]["variance"]).cwiseQuotient(variances), Vector::Ones(5)),
        1e-6);
    EXPECT_NEAR(result["metrics"]["noise_variance"].get<double>() / noise, 1, 1e-9);
  }
}

TEST(Regression, AWeightCountsARowThatManyTimes) {
  const Batch rows = drawn("logistic", 100, 9);
  Batch twice(130, 10);
  twice << rows, rows.topRows(30);
  Batch weighted = Batch::Ones(100, 11);
  weighted.leftCols(10) = rows;
  weighted.col(10).head(30) *= 2;
  const char* loss = R"({"family": "logistic", "prior_variance": 1, "intercept": false})";
  const Vector expected = numbers(run(job_for(twice, loss))["estimate"]);
  EXPECT_EQ(expected.size(), 9);
  EXPECT_LT(
      gap(numbers(run(with(job_for(weighted, loss), R"({"data": {"weights": 10}})"))["estimate"]),
          expected),
      1e-8);
}

TEST(Regression, IleaNeedsFarFewerRoundsThanAllreduceOnBadlyScaledFeatures) {
  const Batch rows = drawn("logistic", 8000, 12, 1000);
  const Json job = job_for(rows, R"({"family": "logistic"})");
  const Json ilea = run(job);
  const Json allreduce = run(with(job, "strategy", "allreduce"));
  EXPECT_EQ(ilea["status"], "converged");
  EXPECT_LT(scaled_gradient(rows, ilea), 1e-9);
  EXPECT_LE(ilea["rounds"], 16);
  EXPECT_GE(allreduce["rounds"], 4 * ilea["rounds"].get<int>());

  // One-shot methods come within a fraction of the sampling error.
  for (const char* strategy : {"naive", "consensus", "wasp"}) {
    const Json result = run(with(job, "strategy", strategy));
    EXPECT_EQ(result["status"], "completed");
    EXPECT_LT(8000 * (result["loss"].get<double>() - ilea["loss"].get<double>()), 0.5) << strategy;
  }
}

TEST(Regression, IleaConvergesWhenEachShardHasOneClass) {
  const Batch mixed = drawn("logistic", 2000, 3, 100);
  Batch rows(2000, 4);
  for (Index i = 0, front = 0, back = 2000; i < 2000; ++i) {
    rows.row(mixed(i, 3) == 0 ? front++ : --back) = mixed.row(i);
  }
  const Json result = run(with(job_for(rows, R"({"family": "logistic"})"), "shards", 10));
  EXPECT_LT(scaled_gradient(rows, result), 1e-9);
  EXPECT_LE(result["rounds"], 30);
}

TEST(Regression, SeparableClassesAndCollinearFeaturesHaveFiniteAnswers) {
  Batch rows = drawn("linear", 400, 3);
  rows.col(2) = rows.col(0) + rows.col(1);
  EXPECT_EQ(run(job_for(rows))["status"], "converged");
  rows.col(3) = (rows.col(0).array() > 0).cast<double>();
  const Json result = run(job_for(rows, R"({"family": "logistic"})"));
  EXPECT_LT(scaled_gradient(rows, result), 1e-9);
  EXPECT_THAT(warnings(result), HasSubstr("separable"));
}

TEST(Regression, APlainSolversFalseOptimumIsNotReported) {
  Batch rows = drawn("linear", 400, 3);
  rows.col(0) = 1e4 * rows.col(0).array() + 1.7e9;
  EXPECT_THAT(refusal(with(job_for(rows), "strategy", "allreduce")), HasSubstr("badly scaled"));
  EXPECT_NEAR(run(job_for(rows))["estimate"][2],
              conjugate(drawn("linear", 400, 3), 1, 1e9).mean(2, 0), 1e-6);
}

// Of like shards, the barycentre is their common law.
TEST(Regression, TheBarycentreTakesUnknownsOfAnyUnits) {
  const Json job = job_for(drawn("linear", 50, 4, 1e20).replicate(4, 1));
  const Vector pooled = numbers(run(with(job, "strategy", "consensus"))["uncertainty"]["variance"]);
  const Vector wasp = numbers(run(with(job, "strategy", "wasp"))["uncertainty"]["variance"]);
  EXPECT_LT(gap(wasp.cwiseQuotient(pooled), Vector::Ones(5)), 1e-9);
}

TEST(Regression, ScoresAndPredictsNewRows) {
  const Batch rows = drawn("linear", 60, 2);
  const Batch unseen = rows.bottomRows(10);
  Json job = job_for(rows.topRows(50), R"({"noise_variance": 2, "prior_variance": 3})");
  job["test"]["path"] = write_npy("test.npy", unseen);
  const Json result = cli_run(with(job, "strategy", "consensus"), 0, "--out fit").result();
  const Law law = conjugate(rows.topRows(50), 2, 3);
  const Batch x = design(unseen);
  const Batch means = product(x, law.mean);
  EXPECT_NEAR(result["metrics"]["test_rmse"], (means - unseen.rightCols(1)).norm() / std::sqrt(10),
              1e-10);
  const auto table = parse_csv(cli("predict fit " + write_npy("new.npy", unseen.leftCols(2))).out);
  ASSERT_EQ(table.size(), 11);
  EXPECT_NEAR(std::stod(table[4][0]), means(3, 0), 1e-10);
  EXPECT_NEAR(std::stod(table[4][2]), 2 + product(x, product(law.covariance, x.transpose()))(3, 3),
              1e-10);
}

TEST(Regression, ScoresALogisticFit) {
  const Batch rows = drawn("logistic", 300, 2);
  const Json result =
      run(with(job_for(rows, R"({"family": "logistic"})"), "test", {{"path", "rows.npy"}}));
  const Eigen::ArrayXd margins = product(design(rows), numbers(result["estimate"])).col(0).array() *
                                 (2 * rows.col(2).array() - 1);
  EXPECT_NEAR(result["metrics"]["test_log_loss"], (1 + (-margins).exp()).log().mean(), 1e-12);
  EXPECT_NEAR(result["metrics"]["test_accuracy"], (margins > 0).cast<double>().mean(), 1e-12);
  EXPECT_LT(result["metrics"]["test_log_loss"], result["metrics"]["baseline_log_loss"]);
}

TEST(Regression, RefusesBadInput) {
  write_text("rows.csv", "x,y\n1,0\n2,1\n3,-1\n");
  const Outcome outcome = cli_run(json(
      R"({"loss": {"name": "regression", "family": "logistic"}, "data": {"path": "rows.csv"}})"));
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("rows.csv"), HasSubstr("4"), HasSubstr("found -1")));
  const Json job = job_for(drawn("linear", 4, 5));
  EXPECT_THAT(refusal(job), HasSubstr("give noise_variance"));
  EXPECT_THAT(refusal(with(job, R"({"loss": {"noise_variance": 1}, "strategy": {"name": "bayes",
    "tempering": "undersmooth"}})")),
              HasSubstr("regularity"));
  EXPECT_THAT(refusal(job_for(1e200 * drawn("linear", 40, 2))), HasSubstr("overflow"));
}

}  // namespace test::regression
