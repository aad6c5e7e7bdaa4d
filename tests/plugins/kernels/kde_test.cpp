#include "dense_gp.hpp"

namespace test::kde {

using dense::beside;
using dense::sorted;
using dense::warnings;

double phi(double u) { return std::exp(-u * u / 2) / std::sqrt(2 * std::numbers::pi); }

double kernel(int order, double u) {
  const double s = u * u;
  if (order == 2) return phi(u);
  if (order == 4) return (3 - s) / 2 * phi(u);
  if (order == 6) return (15 - 10 * s + s * s) / 8 * phi(u);
  return (105 - 105 * s + 21 * s * s - s * s * s) / 48 * phi(u);
}

Json job_of(const Batch& rows, std::string_view changes = "{}") {
  return with({{"loss", {{"name", "kde"}}}, {"data", {{"path", write_npy("rows.npy", rows)}}}},
              changes);
}

double bandwidth(const Batch& rows, std::string_view changes = "{}") {
  return run(with(job_of(rows, changes), R"({"loss": {"at": [0]}})"))["metrics"]["bandwidth"];
}

TEST(Kde, IsTheWeightedSumOfProductKernelsOfEachOrder) {
  const Batch rows = normal_rows(203, 2, 1);
  const Vector weights = Vector::LinSpaced(203, 0, 2);
  const Batch at{{0, 0}, {1, -2}, {2.5, 0.3}};
  for (const int order : {2, 4, 6, 8}) {
    Vector density = Vector::Zero(3);
    for (Index k = 0; k < 3; ++k) {
      for (Index i = 0; i < 203; ++i) {
        density[k] += weights[i] / weights.sum() * kernel(order, (at(k, 0) - rows(i, 0)) / 0.3) *
                      kernel(order, (at(k, 1) - rows(i, 1)) / 0.5) / 0.15;
      }
    }
    Json job = job_of(beside(rows, weights), R"({"shards": 7, "data": {"weights": 2},
      "loss": {"bandwidth": [0.3, 0.5], "at": [[0, 0], [1, -2], [2.5, 0.3]]}})");
    job["loss"]["order"] = order;
    const Json result = run(job);
    EXPECT_LT(gap(numbers(result["metrics"]["density"]), density), 1e-14) << order;
    EXPECT_EQ(result["rounds"], 1);
    EXPECT_EQ(result["bytes"], 7 * 3 * 8);
  }
}

// The largest error of a result with one bandwidth h, relative to the sum of its terms' sizes.
// The rows end with their weights.
double relative_error(const Batch& rows, const Json& result, int order, double h) {
  const Index width = rows.cols() - 1;
  const Vector at = numbers(result["metrics"]["at"]);
  const Vector density = numbers(result["metrics"]["density"]) * rows.col(width).sum();
  double worst = 0;
  for (Index k = 0; k < density.size(); k += 1 + density.size() / 16) {
    double sum = 0;
    double size = 1e-280;
    for (Index i = 0; i < rows.rows(); ++i) {
      double term = rows(i, width);
      for (Index j = 0; j < width; ++j)
        term *= kernel(order, (at[k * width + j] - rows(i, j)) / h) / h;
      sum += term;
      size += std::abs(term);
    }
    worst = std::max(worst, std::abs(density[k] - sum) / size);
  }
  return worst;
}

Json weighted_job(const Batch& rows, int order, double h) {
  Json job = job_of(rows);
  job["data"]["weights"] = rows.cols() - 1;
  job["loss"].update({{"order", order}, {"bandwidth", h}});
  return job;
}

// One shard is summed by cells, and small ones row by row.
TEST(Kde, ALineIsExactFarIntoItsTails) {
  Batch rows = beside(normal_rows(12'001, 1, 9).array() + 1.7e9, Vector::LinSpaced(12'001, 0, 2));
  rows(5, 0) = 1e300;
  std::vector<double> at(130);
  for (size_t k = 0; k < at.size(); ++k) at[k] = 1.7e9 + 0.15 * static_cast<double>(k) - 2;
  for (const auto& [order, shards] : {std::pair{2, 1}, {8, 1}, {4, 40}}) {
    Json job = weighted_job(rows, order, 0.51);
    job["loss"]["at"] = at;
    job["shards"] = shards;
    Batch near = rows;
    near(5, 0) = 0;
    EXPECT_LT(relative_error(near, run(job), order, 0.51), 1e-12) << order;
  }
}

TEST(Kde, AGridIsTheSumOfItsKernels) {
  for (const auto& [width, order] : {std::pair{2, 2}, {3, 4}, {4, 2}}) {
    const Batch rows = beside(normal_rows(301, width, 10), Vector::LinSpaced(301, 0, 2));
    const Json result = run(with(weighted_job(rows, order, 0.3), R"({"loss": {"grid": 11}})"));
    EXPECT_LT(relative_error(rows, result, order, 0.3), 1e-12) << width;
  }
}

TEST(Kde, CollinearPointsAreFineWithAGivenBandwidth) {
  const Json result = run(job_of(Batch{{0, 0}, {1, 1}, {2, 2}},
                                 R"({"loss": {"bandwidth": 1, "at": [[1, 1], [1e300, 0]]}})"));
  EXPECT_NEAR(result["metrics"]["density"][0], 0.09208486871351122, 1e-14);
  EXPECT_EQ(result["metrics"]["density"][1], 0);
}

TEST(Kde, TheDefaultGridHoldsAllTheMass) {
  for (const Index width : {1, 2}) {
    const Json metrics = run(job_of(normal_rows(500, width, 2), R"({"shards": 3})"))["metrics"];
    const Vector at = numbers(metrics["at"]);
    const double cell = (at.tail(width) - at.head(width)).prod() / (width == 1 ? 511 : 63 * 63);
    EXPECT_NEAR(numbers(metrics["density"]).sum() * cell, 1, 1e-3);
  }
}

TEST(Kde, SelectorsAreNearTheOptimumOnNormalData) {
  const Batch rows = normal_rows(50'000, 1, 3);
  const double optimum = std::pow(4 / (3 * 5e4), 0.2);
  EXPECT_NEAR(bandwidth(rows) / optimum, 1, 0.04);
  EXPECT_NEAR(bandwidth(rows, R"({"loss": {"bandwidth": "lscv"}})") / optimum, 1, 0.4);
  // For order 4: R(K) = 27 / (32 sqrt pi), mu_4 = -3, psi_8 = 105 / (32 sqrt pi).
  const double fourth = std::pow(8.0 * 27 / (105 * 5e4), 1 / 9.0);
  EXPECT_NEAR(bandwidth(rows, R"({"loss": {"order": 4}})") / fourth, 1, 0.06);
  const Json plane = run(job_of(normal_rows(50'000, 2, 3), R"({"loss": {"at": [[0, 0]]}})"));
  EXPECT_LT(
      gap(numbers(plane["metrics"]["bandwidth"]), Vector::Constant(2, std::pow(5e4, -1 / 6.0))),
      0.006);
}

double mean_over_pairs(const Batch& rows, const std::function<double(double)>& f) {
  double total = 0;
  for (const double a : rows.col(0)) {
    for (const double b : rows.col(0)) total += f(a - b);
  }
  return total / std::pow(rows.rows(), 2);
}

TEST(Kde, BinnedSelectorsMatchTheirFormulasOnTheRows) {
  Batch rows = 0.4 * normal_rows(201, 1, 4);
  rows.topRows(70).array() += 3;
  const double n = 201;
  const double sd = std::sqrt((rows.array() - rows.mean()).square().sum() / (n - 1));
  const double root_pi = std::sqrt(std::numbers::pi);
  const double g6 = std::pow(30 * phi(0) * 32 * root_pi * std::pow(sd, 9) / (105 * n), 1 / 9.0);
  const double psi6 = mean_over_pairs(rows, [&](double x) {
    const double s = std::pow(x / g6, 2);
    return (s * s * s - 15 * s * s + 45 * s - 15) * phi(x / g6) / std::pow(g6, 7);
  });
  const double g4 = std::pow(-6 * phi(0) / (psi6 * n), 1 / 7.0);
  const double psi4 = mean_over_pairs(rows, [&](double x) {
    const double s = std::pow(x / g4, 2);
    return (s * s - 6 * s + 3) * phi(x / g4) / std::pow(g4, 5);
  });
  EXPECT_NEAR(bandwidth(rows, R"({"shards": 4})"), std::pow(2 * root_pi * psi4 * n, -0.2), 2e-4);

  const auto score = [&](double h) {
    const double wide = std::numbers::sqrt2 * h;
    return mean_over_pairs(rows, [&](double x) {
      return phi(x / wide) / wide - (x == 0 ? 0 : 2 * n / (n - 1) * phi(x / h) / h);
    });
  };
  const double chosen = bandwidth(rows, R"({"loss": {"bandwidth": "lscv"}})");
  for (const double factor : {0.5, 0.95, 1.05, 2.0})
    EXPECT_LT(score(chosen), score(factor * chosen));

  rows(0, 0) = 100;  // Now R's rule goes by the quartiles.
  const Batch order = sorted(rows);
  EXPECT_NEAR(bandwidth(rows, R"({"loss": {"bandwidth": "nrd0"}})"),
              0.9 * (order(150, 0) - order(50, 0)) / 1.34 * std::pow(n, -0.2), 2e-3);
}

TEST(Kde, TheDefaultIsUnmovedBySortingOutliersAndOffsets) {
  // The claw density, whose bandwidth of least MISE at this size is 0.0216.
  Batch rows = normal_rows(50'000, 1, 5);
  for (Index i = 0; i < rows.rows(); i += 2) {
    rows(i, 0) = static_cast<double>(i % 5) / 2 - 1 + rows(i, 0) / 10;
  }
  const double plain = bandwidth(rows);
  EXPECT_NEAR(plain, 0.0216, 0.009);
  EXPECT_NEAR(bandwidth(sorted(rows), R"({"shards": 100})") / plain, 1, 0.01);
  EXPECT_NEAR(bandwidth(rows.array() + 1.7e9, R"({"shards": 9})") / plain, 1, 0.01);
  rows(7, 0) = 1e7;
  EXPECT_NEAR(bandwidth(rows, R"({"shards": 9})") / plain, 1, 0.05);
  EXPECT_LT(numbers(run(job_of(rows))["metrics"]["at"]).maxCoeff(), 20);
}

TEST(Kde, TheLocalBandwidthOversmoothsByTheFifthRootOfTheShards) {
  const Json result =
      run(job_of(normal_rows(64'000, 1, 6), R"({"shards": 32, "loss": {"bandwidth": "local"}})"));
  EXPECT_NEAR(result["metrics"]["bandwidth"].get<double>() / std::pow(4 / (3 * 64e3), 0.2), 2, 0.1);
  EXPECT_THAT(warnings(result), AllOf(HasSubstr("oversmooths"), HasSubstr("2 times too wide")));
}

TEST(Kde, TiesAndFarClustersGiveABandwidthAndAWarning) {
  const Batch normal = normal_rows(50'000, 1, 7);
  const Batch rounded = (2 * normal).array().round();
  for (const char* changes : {"{}", R"({"loss": {"bandwidth": "lscv"}})"}) {
    const Json result = run(job_of(rounded, changes));
    EXPECT_NEAR(result["metrics"]["bandwidth"], 0.5, 0.01);
    EXPECT_THAT(warnings(result), HasSubstr("few distinct values"));
  }
  Batch rows = normal.topRows(1000);
  rows.topRows(700).setZero();
  EXPECT_THAT(warnings(run(job_of(rows))), HasSubstr("at one value"));
  rows = normal;
  rows.topRows(25'000).array() += 1e4;
  EXPECT_THAT(warnings(run(job_of(rows))), HasSubstr("finer than its bins"));
}

TEST(Kde, HeldOutRowsAreScoredAndTakeThePlaceOfALargeGrid) {
  Json job = job_of(Batch::Zero(1, 5), R"({"loss": {"bandwidth": 1}})");
  EXPECT_THAT(refusal(job), HasSubstr("give 'at', 'grid' or 'test'"));
  job["test"] = {{"path", write_npy("held.npy", Batch::Ones(2, 5))}};
  const Json metrics = run(job)["metrics"];
  EXPECT_NEAR(metrics["test_log_density"], 5 * std::log(phi(1)), 1e-13);
  EXPECT_EQ(metrics["density"].size(), 2);
  const Json far = run(with(job, R"({"loss": {"bandwidth": 0.01}})"));
  EXPECT_THAT(warnings(far), HasSubstr("not positive at 2 of the 2"));
}

TEST(Kde, BadJobsAreRefusedWithTheirCause) {
  write_text("flat.csv", "a,b\n1,3\n2,3\n4,3\n");
  const Json job = json(R"({"loss": {"name": "kde"}, "data": {"path": "flat.csv"}})");
  const std::pair<const char*, const char*> cases[] = {
      {"{}", "the column 'b' is 3 throughout the data"},
      {R"({"loss": {"bandwidth": "local"}, "data": {"columns": ["a"]}, "shards": 3})", "shard 0"},
      {R"({"loss": {"order": 3}})", "expected 2, 4, 6 or 8"},
      {R"({"loss": {"bandwidth": [1]}})", "a list of 2"},
      {R"({"loss": {"bandwidth": 1e-200}})", "overflows"},
      {R"({"loss": {"at": [[1, 2], 3]}})", "loss.at[1]"},
      {R"({"loss": {"at": [[1, 2]], "grid": 9}})", "found both"},
      {R"({"loss": {"grid": 2000}})", "loss.grid"}};
  for (const auto& [changes, cause] : cases)
    EXPECT_THAT(refusal(with(job, changes)), HasSubstr(cause));
  EXPECT_EQ(cli_run(job, 2).status, 2);
}

TEST(Kde, RanksAndThreadsDoNotChangeTheEstimate) {
  for (const char* selector : {"plugin", "lscv", "local"}) {
    Json job = job_of(normal_rows(20'000, 1, 8), R"({"shards": 3})");
    job["loss"]["bandwidth"] = selector;
    const Json alone = run(job, 1);
    EXPECT_EQ(run(job, 4)["estimate"], alone["estimate"]);
    const Outcome ranks = cli_run(job, 2, "--out saved");
    ASSERT_EQ(ranks.status, 0) << ranks.err;
    EXPECT_LT(gap(numbers(ranks.result()["estimate"]), numbers(alone["estimate"])), 1e-10);
    EXPECT_EQ(ranks.result()["bytes"], alone["bytes"]);
    EXPECT_EQ(parse_csv(read_text(scratch() / "saved/density.csv")).size(), 513);
  }
}

}  // namespace test::kde
