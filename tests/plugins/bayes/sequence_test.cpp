#include <cmath>
#include <numbers>

#include "common.hpp"

namespace test::sequence {

using Array = Eigen::ArrayXd;

// One method, and its figures for alpha = 1, theta_i = i^-1.5 and m = sqrt(n).
struct Row {
  const char* name;
  const char* tempering;
  const char* combiner;
  double risk_exponent;
  double spread_exponent;
  double coverage;
};

constexpr std::array<Row, 11> rows{{
    {"naive_average", "none", "average", -1.0 / 3, -5.0 / 6, 0},
    {"naive_wasserstein", "none", "wasserstein", -1.0 / 3, -1.0 / 3, 1},
    {"likelihood_average", "likelihood", "average", -2.0 / 3, -7.0 / 6, 0},
    {"likelihood_wasserstein", "likelihood", "wasserstein", -2.0 / 3, -2.0 / 3, 0.956},
    {"scaling_average", "prior", "average", -2.0 / 3, -2.0 / 3, 0.956},
    {"scaling_wasserstein", "prior", "wasserstein", -2.0 / 3, -1.0 / 6, 1},
    {"undersmoothing", "undersmooth", "average", -2.0 / 3, -2.0 / 3, 1},
    {"poe", "none", "poe", -1.0 / 3, -5.0 / 6, 0},
    {"gpoe", "none", "gpoe", -1.0 / 3, -1.0 / 3, 1},
    {"bcm", "none", "bcm", -2.0 / 3, -2.0 / 3, 0.956},
    {"rbcm", "none", "rbcm", -0.52, -0.51, 1},
}};

Array powers(Index count, double exponent) {
  return Array::LinSpaced(count, 1, count).pow(exponent);
}

Json file_job(const Vector& sizes, const Batch& y) {
  Batch table(y.rows(), 1 + y.cols());
  table.col(0) = sizes;
  table.rightCols(y.cols()) = y;
  return {{"loss", {{"name", "gaussian_sequence"}, {"alpha", 1}, {"grid", 0}}},
          {"data", {{"path", write_npy("y.npy", table)}, {"weights", 0}}}};
}

Json drawn_job(int shards, const Json& alpha, int seed = 0) {
  Json job = json(R"({"loss": {"name": "gaussian_sequence", "grid": 0}, "data": {"weights": "n",
    "generate": {"name": "gaussian_sequence", "n": 1e6, "coefficients": 400}}})");
  job["data"]["generate"]["rows"] = shards;
  job["loss"]["alpha"] = alpha;
  return with(job, "seed", seed);
}

double squared_error(const Json& job) { return run(job)["metrics"]["squared_error"]; }

TEST(Sequence, MatchesTheReferenceCases) {
  SKIP_WITHOUT_REFERENCE_DATA();
  const Json equal = json(read_text(reference_file("../cases/gaussian_combination.json")));
  for (const Json& given : {equal, equal["unequal_shards"]}) {
    const Json job = file_job(numbers(given["sizes"]), matrix(given["y"]));
    const auto expect = [&](const Json& strategy, const char* name) {
      const Json result = run(with(job, "strategy", strategy));
      const Json& wanted = given["expected"][name];
      EXPECT_LT(gap(numbers(result["estimate"]), numbers(wanted["mean"])), 1e-13) << name;
      EXPECT_LT(gap(numbers(result["uncertainty"]["variance"]), numbers(wanted["variance"])), 1e-13)
          << name;
    };
    for (const Row& row : rows) expect(method(row.tempering, row.combiner), row.name);
    expect("consensus", "pooled");
  }
}

TEST(Sequence, ExactMethodsGiveThePooledPosteriorAndNoWarning) {
  const Vector sizes = numbers({5, 0, 45, 150});
  const Batch y = normal_rows(4, 6, 1);
  const Array variances = 1 / (200 + powers(6, 3));
  const Vector means = variances * product(y.transpose(), sizes).col(0).array();
  for (const Json& strategy : {Json("bayes"), Json("consensus"), Json("wasp"), Json("bcm"),
                               method("likelihood", "gpoe"), method("auto", "average")}) {
    const Json result = run(with(file_job(sizes, y), "strategy", strategy));
    EXPECT_LT(gap(numbers(result["estimate"]), means), 1e-14) << strategy;
    EXPECT_LT(gap(numbers(result["uncertainty"]["variance"]), variances), 1e-16) << strategy;
    EXPECT_THAT(warnings(result), testing::Not(HasSubstr("mislead")));
    EXPECT_EQ(result["rounds"], 1);
  }
}

// Every method is linear, so on rows of ones its estimate is its shrinkage, from which the risk
// follows exactly and the coverage by seeded draws of the shards' mean.
TEST(Sequence, ElevenMethodsHaveTheirRatesAndCoverage) {
  constexpr Index count = 1000;
  const Array theta = powers(count, -1.5);
  const Batch noise = normal_rows(500, count, 2) / 1000;
  std::array<Json, 2> jobs;
  for (const Index shards : {100, 1000}) {  // n = m^2
    Batch table = Batch::Ones(shards, 1 + count);
    table.col(0) *= static_cast<double>(shards);
    Json& job = jobs[shards / 1000] = file_job(Vector::Ones(1), Batch::Ones(1, 1));
    job["data"]["path"] = write_npy(fmt::format("{}.npy", shards), table);
  }
  for (const Row& row : rows) {
    SCOPED_TRACE(row.name);
    std::array<double, 2> risks{};
    std::array<double, 2> spreads{};
    Json result;
    for (const int large : {0, 1}) {
      result = run(with(jobs[large], "strategy", method(row.tempering, row.combiner)));
      const Array c = numbers(result["estimate"]);
      risks[large] = ((1 - c) * theta).square().sum() + c.square().sum() / (large ? 1e6 : 1e4);
      spreads[large] = result["metrics"]["spread"];
      if (result["metrics"].contains("undersmoothing_alpha")) {  // Its tail falls slowly.
        spreads[large] += result["metrics"]["truncated_spread"].get<double>() / (large ? 1e3 : 1e2);
      }
    }
    EXPECT_NEAR(std::log(risks[1] / risks[0]) / std::log(100), row.risk_exponent, 0.03);
    EXPECT_NEAR(std::log(spreads[1] / spreads[0]) / std::log(100), row.spread_exponent, 0.03);

    const Vector c = numbers(result["estimate"]);
    const Vector bias = (c.array() - 1) * theta;
    double covered = 0;
    for (Index trial = 0; trial < noise.rows(); ++trial) {
      double squared = 0;
      const double* z = &noise(trial, 0);
      for (const double *b = bias.data(), *k = c.data(); b < bias.data() + count; ++b, ++k, ++z) {
        squared += (*b + *k * *z) * (*b + *k * *z);
      }
      covered += std::sqrt(squared) <= result["uncertainty"]["radius"] ? 1.0 / 500 : 0;
    }
    EXPECT_NEAR(covered, row.coverage, 0.025);
    const bool sound = row.coverage == 0.956 || std::string(row.name) == "undersmoothing";
    EXPECT_EQ(warnings(result).find("mislead") == std::string::npos, sound);
  }
}

TEST(Sequence, TheBallScalesByItsBlowUpFactor) {
  const Json job = with(drawn_job(10, 1), R"({"data": {"generate": {"amplitude": 2}}})");
  const Json plain = run(job);
  const Json wide = run(with(job, R"({"loss": {"blow_up": 2}})"));
  EXPECT_EQ(wide["uncertainty"]["radius"], 2 * plain["uncertainty"]["radius"].get<double>());
  EXPECT_EQ(plain["metrics"]["coverage"], 0);
  EXPECT_EQ(wide["metrics"]["coverage"], 1);
}

TEST(Sequence, TheFunctionIsItsFourierSeries) {
  const Json job = with(file_job(numbers({9}), Batch::Ones(1, 4)), R"({"loss": {"grid": 9}})");
  const Json result = cli_run(job, 0, "--out fit").result();
  const Json& function = result["metrics"]["function"];
  const Array v = 1 / (9 + powers(4, 3));
  const Array basis = numbers({1, 1, 1, 0});  // At x = 1/8.
  const double mean = (9 * v * basis).sum();
  EXPECT_NEAR(function["mean"][1], mean, 1e-14);
  EXPECT_NEAR(function["upper"][1], mean + 1.959963985 * std::sqrt((v * basis).sum()), 1e-8);
  EXPECT_EQ(parse_csv(read_text("fit/function.csv")).size(), 10);
}

TEST(Sequence, TheBandHoldsPosteriorDrawsEverywhereAtOnce) {
  const Json job = with(file_job(numbers({500}), Batch::Zero(1, 15)), R"({"loss": {"grid": 101}})");
  const Vector edge = numbers(run(job)["metrics"]["function"]["band_upper"]);
  Batch waves(15, 101);
  for (Index i = 0; i < 15; ++i) {
    const Array angle = Array::LinSpaced(101, 0, std::numbers::pi * static_cast<double>(i + i % 2));
    const Array wave = i % 2 == 1 || i == 0 ? Array(angle.cos()) : Array(angle.sin());
    waves.row(i) = wave * std::sqrt((i == 0 ? 1 : 2) / (500 + std::pow(i + 1, 3))) / edge.array();
  }
  const Vector highest = product(normal_rows(1000, 15, 3), waves).cwiseAbs().rowwise().maxCoeff();
  EXPECT_NEAR(static_cast<double>((highest.array() <= 1).count()), 955, 20);
}

TEST(Tuning, PooledEmpiricalBayesMaximisesTheEvidenceOfAllTheData) {
  const Batch table = generated(drawn_job(20, 1)["data"]["generate"]);
  const Array mean = table.rightCols(400).colwise().mean();
  const auto evidence = [&](double alpha) {
    const Array variances = 1e-6 + powers(400, -1 - 2 * alpha);
    return -(variances.log() + mean.square() / variances).sum();
  };
  const double alpha =
      run(with(drawn_job(20, 1), R"({"loss": {"alpha": null}})"))["metrics"]["alpha"];
  for (int step = 2; step <= 100; ++step) EXPECT_LE(evidence(step / 20.0), evidence(alpha));
}

TEST(Tuning, HierarchicalBayesGivesTheMomentsOfTheMixture) {
  const Batch y = normal_rows(2, 3, 4) / 3;
  const Array mean = y.colwise().mean();
  double total = 0;
  Array first = Array::Zero(3);
  Array second = first;
  for (int step = 2; step <= 100; ++step) {
    const Array p = powers(3, 1 + step / 10.0);
    const double weight =
        std::exp(-((0.02 + 1 / p).log() + mean.square() / (0.02 + 1 / p)).sum() / 2);
    total += weight;
    first += weight * 50 * mean / (50 + p);
    second += weight * ((50 * mean / (50 + p)).square() + 1 / (50 + p));
  }
  const Json result =
      run(with(file_job(numbers({25, 25}), y), R"({"loss": {"alpha": "hierarchical"}})"));
  EXPECT_LT(gap(numbers(result["estimate"]), first / total), 1e-12);
  EXPECT_LT(
      gap(numbers(result["uncertainty"]["variance"]), second / total - (first / total).square()),
      1e-12);
}

TEST(Tuning, OnlyPooledMethodsFindTheGapSignal) {
  const auto gapped = [](const Json& alpha) {
    return with(drawn_job(1000, alpha, 1),
                R"({"data": {"generate": {"gap": 15, "coefficients": 250}}})");
  };
  const double oracle = squared_error(gapped(1));
  for (const char* tuning : {"pooled", "hierarchical", "cv"}) {
    const Json result = run(gapped(tuning));
    EXPECT_LT(result["metrics"]["squared_error"], 1.15 * oracle) << tuning;
    EXPECT_EQ(warnings(result), "[]");
  }
  EXPECT_LT(squared_error(gapped("lepskii")), 2.5 * oracle);
  for (const char* tuning : {"naive", "interactive", "hierarchical_local", "hierarchical_summed",
                             "lepskii_local", "cv_local"}) {
    const Json result = run(gapped(tuning));
    EXPECT_GT(result["metrics"]["squared_error"], 10 * oracle) << tuning;
    EXPECT_THAT(warnings(result), HasSubstr("mislead"));
  }
  EXPECT_THAT(warnings(run(gapped("interactive"))), HasSubstr("end of its grid"));
}

TEST(Tuning, LocalMethodsServeASignalThatEachShardSees) {
  const double oracle = squared_error(drawn_job(100, 1));
  for (const char* tuning : {"naive", "interactive", "hierarchical_local", "cv_local"}) {
    EXPECT_LT(squared_error(drawn_job(100, tuning)), 1.5 * oracle) << tuning;
  }
}

// Over a few seeds, against the same data sent as doubles.
double cost_of_bits(int bits, const Json& alpha, double amplitude = 1) {
  double quantised = 0;
  double plain = 0;
  for (int seed = 0; seed < 4; ++seed) {
    Json job = drawn_job(100, alpha, seed);
    job["data"]["generate"]["amplitude"] = amplitude;
    plain += squared_error(job);
    job["loss"]["bits"] = bits;
    const Json result = run(job);
    quantised += result["metrics"]["squared_error"].get<double>();
    EXPECT_LE(result["metrics"]["bits"]["longest_message"], bits);
    EXPECT_LE(result["bytes"], 100 * 8 * ((bits + 63) / 64));
  }
  return quantised / plain;
}

TEST(Bits, RiskFallsToThatOfDoubles) {
  EXPECT_LT(cost_of_bits(8, 1), 12);
  EXPECT_LT(cost_of_bits(64, 1), 3.5);
  EXPECT_GT(cost_of_bits(64, 1), 1.3);
  EXPECT_LT(cost_of_bits(1024, 1), 1.1);
}

TEST(Bits, TuningFitsInTheSameBudget) {
  EXPECT_LT(cost_of_bits(64, "pooled"), 1.6 * cost_of_bits(64, 1));
  EXPECT_LT(cost_of_bits(1024, "hierarchical"), 1.15);
}

TEST(Bits, ALargeSignalIsNotClipped) {
  EXPECT_LT(cost_of_bits(2048, 1, 3), 1.1);
  EXPECT_LT(cost_of_bits(2048, 1, 1000), 1.1);
  const Json job = with(drawn_job(100, 1),
                        R"({"loss": {"bits": 8}, "data": {"generate": {"amplitude": 1000}}})");
  EXPECT_THAT(refusal(job), HasSubstr("signal_size"));
  EXPECT_THAT(warnings(run(with(job, R"({"loss": {"bits": 256}})"))),
              HasSubstr("larger than assumed"));
}

TEST(Sequence, RefusesWhatDoesNotFit) {
  const Json job = drawn_job(4, 1);
  EXPECT_THAT(refusal(with(job, R"({"data": {"weights": null}})")), HasSubstr("weights"));
  EXPECT_THAT(refusal(with(job, "strategy", "ilea")), HasSubstr("gradient"));
  EXPECT_THAT(refusal(with(job, R"({"loss": {"bits": 64}, "strategy": "poe"})")),
              HasSubstr("bits"));
  EXPECT_THAT(refusal(with(job, R"({"loss": {"bits": 64, "alpha": "cv"}})")), HasSubstr("bits"));
  EXPECT_THAT(refusal(with(drawn_job(4, "naive"), "strategy", "bcm")), HasSubstr("one prior"));
  EXPECT_THAT(refusal(drawn_job(1, "cv")), HasSubstr("two or more"));
  EXPECT_THAT(refusal(with(job, "strategy", method("prior", "bcm"))), HasSubstr("not positive"));
  EXPECT_THAT(
      refusal(with(
          job, R"({"data": {"generate": {"n": 7}}, "strategy": {"tempering": "undersmooth"}})")),
      HasSubstr("fewer than"));
}

}  // namespace test::sequence
