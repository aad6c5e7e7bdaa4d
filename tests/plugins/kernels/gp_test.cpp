#include "dense_gp.hpp"

namespace test::gp {

using namespace dense;

class EachKernel : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Gp, EachKernel, testing::Values("rbf", "matern32", "matern52"));

TEST_P(EachKernel, OneExpertAndEnoughInducingPointsAreBothExact) {
  const Process process{GetParam()};
  const Batch rows = smooth_rows(131, 1);
  const Batch held_out = smooth_rows(29, 2);
  const Law law = process.posterior(rows, held_out);
  const Json job = job_of(process.loss(), rows, held_out);
  expect_law(run(with(job, R"({"strategy": "bcm"})")), law);
  const Json summed = run(with(job, R"({"shards": 5})"));
  expect_law(summed, law, 1e-6);
  EXPECT_NEAR(summed["metrics"]["log_marginal_likelihood"], process.log_likelihood(rows), 1e-6);
  EXPECT_THAT(summed["warnings"], testing::IsEmpty());
}

// The steepest slope of a function of the hyperparameters' logarithms.
double steepest_slope(const Process& process, const std::function<double(const Process&)>& value) {
  double steepest = 0;
  for (Index k = 0; k < 4; ++k) {
    const auto moved = [&](double factor) {
      Process other = process;
      (k < 2 ? other.lengths[k] : k == 2 ? other.variance : other.noise) *= factor;
      return value(other);
    };
    steepest = std::max(steepest, std::abs(moved(1.0001) - moved(1 / 1.0001)) / 2e-4);
  }
  return steepest;
}

TEST_P(EachKernel, FittedHyperparametersMaximiseTheLikelihood) {
  const Batch rows = smooth_rows(70, 3);
  const Vector weights = Vector::LinSpaced(70, 0.5, 3);
  const Json job{{"loss", {{"name", "gp"}, {"kernel", GetParam()}, {"standardize", false}}},
                 {"data", {{"path", write_npy("w.npy", beside(rows, weights))}, {"weights", 3}}},
                 {"shards", 2}};
  const auto pooled = [&](const Process& p) { return p.log_likelihood(rows, weights); };
  const auto summed = [&](const Process& p) {
    return p.log_likelihood(rows.topRows(35), weights.head(35)) +
           p.log_likelihood(rows.bottomRows(35), weights.tail(35));
  };
  EXPECT_LT(steepest_slope(Process::fitted(GetParam(), run(job)["metrics"]), pooled), 0.2);
  const Json experts = run(with(job, R"({"strategy": "bcm"})"));
  EXPECT_LT(steepest_slope(Process::fitted(GetParam(), experts["metrics"]), summed), 0.05);
}

TEST(Gp, AStoppedFitPredictsWithTheHyperparametersThatItReports) {
  const Batch rows = smooth_rows(60, 1);
  const Batch held_out = smooth_rows(9, 2);
  const Json job =
      with(job_of(json(R"({"name": "gp", "kernel": "rbf", "standardize": false})"), rows, held_out),
           R"({"strategy": "bcm", "stop": {"max_seconds": 1e-9}})");
  const Outcome outcome = cli_run(job);
  EXPECT_EQ(outcome.status, 3);
  const Json result = outcome.result();
  EXPECT_EQ(result["status"], "max_seconds");
  expect_law(result, Process::fitted("rbf", result["metrics"]).posterior(rows, held_out));
}

TEST(Gp, GivenHyperparametersStayAndTheRestAreFitted) {
  const Json job = job_of(json(R"({"name": "gp", "length_scale": 0.8, "standardize": false})"),
                          smooth_rows(300, 4), smooth_rows(5, 5));
  const Json metrics = run(job)["metrics"];
  EXPECT_EQ(metrics["length_scale"], json("[0.8, 0.8]"));
  EXPECT_NEAR(metrics["noise_variance"], 0.04, 0.01);
}

TEST(Gp, ScoresFollowTheirDefinitions) {
  const Process process;
  const Batch rows = smooth_rows(40, 1);
  const Batch held_out = smooth_rows(50, 2);
  const Law law = process.posterior(rows, held_out);
  const Eigen::ArrayXd squares = (held_out.col(2) - law.mean).array().square();
  const Eigen::ArrayXd noisy = law.covariance.diagonal().array() + process.noise;
  const Json result =
      run(with(job_of(process.loss(), rows, held_out), R"({"uncertainty": {"level": 0.5}})"));
  const Json& metrics = result["metrics"];
  EXPECT_LT(gap(numbers(result["uncertainty"]["noisy_variance"]), noisy), 1e-9);
  EXPECT_NEAR(metrics["test_rmse"], std::sqrt(squares.mean()), 1e-9);
  EXPECT_NEAR(metrics["baseline_rmse"],
              std::sqrt((held_out.col(2).array() - rows.col(2).mean()).square().mean()), 1e-12);
  EXPECT_NEAR(metrics["log_predictive_density"],
              -((2 * std::numbers::pi * noisy).log() + squares / noisy).mean() / 2, 1e-8);
  EXPECT_EQ(metrics["coverage"], (squares / noisy < 0.454936423).cast<double>().mean());
}

TEST(Gp, RepeatedTimestampsWithAlmostNoNoise) {
  write_text("t.csv", "t,y\n1700000000,1\n1700000000,1\n1700000000,1\n1700000001,2\n");
  write_text("at.csv", "t,y\n1700000000,1\n1700000000.5,1\n");
  const Json job = json(R"({"data": {"path": "t.csv"}, "test": {"path": "at.csv"}, "loss": {
    "name": "gp", "length_scale": 1, "variance": 1, "noise_variance": 1e-8, "standardize": false}})");
  for (const char* changes : {"{}", R"({"shards": 7})", R"({"strategy": "poe"})"}) {
    const Json result = run(with(job, changes));
    expect_law(result, Vector{{1.0000000011235268, 1.647955283819347}},
               Vector{{3.3333333157558145e-09, 0.030456374883128575}}, 1e-7);
    EXPECT_GT(result["uncertainty"]["variance"][0], 0);
  }
}

TEST(Gp, RepeatsAreTheSameAsWeights) {
  const Process process;
  const Batch rows = smooth_rows(20, 1);
  const Batch held_out = smooth_rows(9, 2);
  const Law law = process.posterior(rows, held_out, Vector::Constant(20, 900));
  expect_law(
      run(with(job_of(process.loss(), rows.replicate(900, 1), held_out), R"({"shards": 2})")), law,
      1e-7);

  Batch weighted(21, 4);
  weighted << beside(rows, Vector::Constant(20, 900)), 0, 0, 1e6, 0;
  const Json job = with(job_of(process.loss(), weighted, held_out), R"({"data": {"weights": 3}})");
  expect_law(run(job), law, 1e-7);
  expect_law(run(with(job, R"({"strategy": "bcm"})")), law);
}

TEST(Gp, StandardisedPredictionsFollowAChangeOfUnits) {
  const Batch rows = smooth_rows(80, 1);
  const Batch held_out = smooth_rows(9, 2);
  const Eigen::RowVector3d centre = rows.colwise().mean();
  const Eigen::RowVector3d scale = (rows.rowwise() - centre).colwise().norm() / std::sqrt(80);
  const auto standard = [&](const Batch& b) -> Batch {
    return (b.rowwise() - centre).array().rowwise() / scale.array();
  };
  const auto converted = [](const Batch& b) -> Batch { return b.array() * 1000 + 5e4; };
  const Process process;
  const Law law = process.posterior(standard(rows), standard(held_out));
  const Json job = job_of(process.loss(), converted(rows), converted(held_out));
  expect_law(run(with(job, R"({"loss": {"standardize": true}, "strategy": "bcm"})")),
             (law.mean.array() * scale[2] + centre[2]) * 1000 + 5e4,
             law.covariance.diagonal() * std::pow(1000 * scale[2], 2), 1e-6);
}

TEST(Gp, TheDefaultDoesNotDependOnThePartition) {
  const Batch rows = smooth_rows(900, 1);
  const Batch held_out = smooth_rows(400, 2);
  const Json loss = json(R"({"name": "gp", "inducing": 60})");
  const Json whole = run(job_of(loss, rows, held_out));
  EXPECT_LT(whole["metrics"]["test_rmse"], 0.23);
  EXPECT_NEAR(whole["metrics"]["coverage"], 0.95, 0.03);
  const Json job = job_of(loss, sorted(rows), held_out);
  for (const char* assign : {"contiguous", "random", "spatial"}) {
    Json divided = job;
    divided["shards"] = {{"count", 30}, {"assign", assign}};
    EXPECT_LT(gap(numbers(run(divided)["estimate"]), numbers(whole["estimate"])), 1e-5) << assign;
  }
}

TEST(Gp, ThreadsChangeNoBit) {
  const Json job = job_of("gp", smooth_rows(400, 1), smooth_rows(50, 2));
  for (const char* changes : {R"({"shards": 3})", R"({"shards": 3, "strategy": "rbcm"})"}) {
    EXPECT_EQ(run(with(job, changes), 1)["estimate"], run(with(job, changes), 4)["estimate"]);
  }
}

TEST(Gp, FineDetailIsFoundBesideAnOutlyingInputAndMissedWithAWarning) {
  const auto wave = [](double x) { return std::sin(x) + 0.4 * std::sin(15 * x); };
  Batch rows = normal_rows(600, 2, 1);
  for (Index i = 0; i < 600; ++i) rows(i, 0) = static_cast<double>(i) / 100;
  Batch truth = rows;
  truth.col(1) = rows.col(0).unaryExpr(wave);
  rows.col(1) = truth.col(1) + 0.3 * rows.col(1);
  rows(599, 0) = 1e5;
  EXPECT_LT(run(with(job_of("gp", rows, truth), R"({"shards": 20})"))["metrics"]["test_rmse"],
            0.12);
  const Json few = json(R"({"name": "gp", "inducing": 10, "length_scale": 0.1, "variance": 1,
                            "noise_variance": 0.09, "standardize": false})");
  EXPECT_THAT(warnings(run(job_of(few, rows, truth))), HasSubstr("raise loss.inducing"));
}

// A finite sum of waves is smoother than a true Matérn 3/2 draw, so there the noise comes out about
// 5% low.
TEST_P(EachKernel, TheGeneratorsHyperparametersAreRecoveredFromAPartOfItsRows) {
  Json job = json(R"({"loss": {"name": "gp", "standardize": false, "fit_rows": 6000},
    "strategy": "bcm", "shards": {"count": 100, "assign": "spatial"},
    "data": {"generate": {"name": "gaussian_process", "rows": 30000, "dim": 2, "length_scale": 0.1}},
    "test": {"generate": {"rows": 500}}})");
  job["loss"]["kernel"] = job["data"]["generate"]["kernel"] = GetParam();
  const Json metrics = run(job)["metrics"];
  EXPECT_LT(gap(numbers(metrics["length_scale"]), Vector{{0.1, 0.1}}), 0.05);
  EXPECT_NEAR(metrics["noise_variance"], 0.01, 0.001);
  EXPECT_NEAR(metrics["coverage"], 0.95, 0.03);
}

TEST(Gp, MessagesDoNotGrowWithTheRows) {
  const auto bytes = [](Index rows) {
    const Json job = job_of(Process().loss(), smooth_rows(rows, 1), smooth_rows(1, 2));
    return run(with(job, R"({"shards": 4, "loss": {"inducing": 50}})"))["bytes"].get<double>();
  };
  EXPECT_NEAR(bytes(20'000) / bytes(1000), 1, 0.05);
}

TEST(Gp, FewRowsOnManyShardsSendNoMatrices) {
  const Json job = job_of("gp", smooth_rows(80, 1).replicate(2, 1), smooth_rows(5, 2));
  const Json whole = run(job);
  const Json divided = run(with(job, R"({"shards": 16})"));
  EXPECT_LT(gap(numbers(divided["estimate"]), numbers(whole["estimate"])), 1e-6);
  EXPECT_LT(divided["bytes"], divided["rounds"].get<int>() * 16 * 100 * 8);
}

TEST(Gp, DegenerateFitsAreFiniteAndSaySo) {
  Batch rows = smooth_rows(60, 1);
  EXPECT_THAT(warnings(run(with(job_of("gp", rows, rows), R"({"stop": {"max_rounds": 25}})"))),
              HasSubstr("cut short"));
  EXPECT_THAT(warnings(run(job_of("gp", rows.topRows(1), rows))), HasSubstr("too few rows"));
  rows.col(1).setConstant(7);
  rows.col(2) = 3 * rows.col(0);
  const Json line = run(job_of("gp", rows, rows));
  EXPECT_LT(line["metrics"]["test_rmse"], 1e-3);
  EXPECT_THAT(warnings(line), HasSubstr("the targets look exact"));
  rows.col(2).setConstant(4);
  EXPECT_EQ(run(job_of("gp", rows, rows))["metrics"]["test_rmse"], 0);
}

TEST(Gp, BadJobsAreRefusedWithTheirCause) {
  const Batch rows = smooth_rows(9, 1);
  const Json job = job_of(Process().loss(), rows.replicate(2, 1), rows);
  const std::pair<const char*, const char*> cases[] = {
      {R"({"loss": {"length_scale": [1, 2, 3]}})", "a list of 2"},
      {R"({"loss": {"noise_variance": 0}})", "noise_variance"},
      {R"({"loss": {"noise_variance": 1e-30}, "strategy": "poe"})", "singular to rounding"},
      {R"({"loss": {"joint": true}})", "loss.joint"},
      {R"({"loss": {"joint": true}, "strategy": "wasp"})", "found 'wasserstein'"},
      {R"({"strategy": {"name": "bayes", "tempering": "undersmooth"}})", "regularity"},
      {R"({"data": {"columns": [0]}})", "and then the target"},
      {R"({"loss": "frechet", "manifold": "euclidean", "strategy": "sum"})", "statistics/1"}};
  for (const auto& [changes, cause] : cases)
    EXPECT_THAT(refusal(with(job, changes)), HasSubstr(cause));
  EXPECT_THAT(refusal(job_of("gp", rows * 1e200, rows)), HasSubstr("overflows"));
  EXPECT_THAT(refusal(job_of("gp", rows, rows * 1e200)), HasSubstr("the scores overflow"));
  EXPECT_THAT(refusal(job_of("gp", rows * 1e-200, rows)), HasSubstr("underflows"));
  EXPECT_THAT(refusal(with(job_of("gp", rows.replicate(3000, 1), rows),
                           R"({"strategy": "bcm", "shards": 1})")),
              HasSubstr("use more shards"));
}

}  // namespace test::gp
