#include <cmath>

#include "common.hpp"

namespace test::draws {

Json draws_job(const Json& files, const char* tempering, const Json& strategy) {
  return {{"loss", {{"name", "draws"}, {"tempering", tempering}}},
          {"strategy", strategy},
          {"data", {{"path", files}}}};
}

Batch read_draws(const char* file) {
  const auto table = parse_csv(read_text(file));
  Batch draws(std::ssize(table) - 1, std::ssize(table[0]));
  for (Index i = 0; i < draws.size(); ++i) {
    draws.data()[i] = std::stod(table[1 + i / draws.cols()][i % draws.cols()]);
  }
  return draws;
}

Batch covariance_of(const Batch& draws) {
  const Batch gaps = draws.rowwise() - draws.colwise().mean();
  return product(gaps.transpose(), gaps) / static_cast<double>(draws.rows() - 1);
}

// With the means 1 and 4, and the variances 1 and 4.
Json two_shards() {
  return {write_text("a.csv", "x\n0\n1\n2\n"), write_text("b.csv", "x\n2\n4\n6\n")};
}

TEST(Draws, EachRuleGivesItsClosedForm) {
  const auto expect = [](const Json& job, double mean, double variance) {
    const Json result = run(job);
    EXPECT_NEAR(result["estimate"][0], mean, 1e-14);
    EXPECT_NEAR(result["uncertainty"]["variance"][0], variance, 1e-14);
    EXPECT_NEAR(result["metrics"]["summary"]["x"]["sd"], std::sqrt(variance), 1e-14);
  };
  const Json files = two_shards();
  expect(draws_job(files, "prior", "consensus"), 1.6, 0.8);
  expect(draws_job(files, "prior", method("prior", "average")), 2.5, 1.25);
  expect(draws_job(files, "likelihood", "bayes"), 2.5, 2.25);
  expect(with(draws_job(files, "likelihood", "wasp"), R"({"loss": {"sizes": [30, 10]}})"), 1.75,
         1.5625);
  expect(with(draws_job(files, "none", "bcm"), R"({"loss": {"prior_variance": 8}})"), 16.0 / 9,
         8.0 / 9);
  expect(with(draws_job(files, "none", "bcm"),
              R"({"loss": {"prior_variance": [8], "prior_mean": 4}})"),
         4.0 / 3, 8.0 / 9);
}

TEST(Draws, ReadsStanFilesAndMatchesParametersByName) {
  write_text("s1.csv",
             "# model = m\nlp__,mu,b.1,energy__\n# Adaptation terminated\n"
             "-1,0,10,5\n-2,1,12,5\n-3,2,14,5\n#  Elapsed Time: 1 s\n");
  write_text("s2.csv", "lp__,b.1,mu,energy__\n-1,20,2,7\n-2,22,4,7\n-1,24,6,7\n");
  const Outcome outcome = cli_run(
      with(draws_job("s*.csv", "prior", "consensus"), R"({"loss": {"covariance": "diagonal"}})"), 0,
      "--out fit");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.result()["metrics"]["parameters"], Json({"mu", "b.1"}));
  EXPECT_NEAR(outcome.result()["metrics"]["summary"]["b.1"]["mean"], 17, 1e-12);
  EXPECT_LT(relative_gap(read_draws("fit/draws.csv"), numbers({0.4, 15, 1.6, 17, 2.8, 19})), 1e-14);
}

TEST(Draws, CombinedDrawsHaveTheCombinedLaw) {
  Batch first = normal_rows(3000, 2, 1);
  first.col(1) += 2 * first.col(0);
  const Batch second = 3 * normal_rows(4000, 2, 2).array() + 1;
  const Json files = {write_npy("a.npy", first), write_npy("b.npy", second)};
  for (const Json& job :
       {draws_job(files, "prior", "consensus"), draws_job(files, "likelihood", "wasp"),
        draws_job(files, "likelihood", method("auto", "median"))}) {
    const Json result = cli_run(job, 0, "--out fit").result();
    const Batch draws = read_draws("fit/draws.csv");
    EXPECT_EQ(draws.rows(), 3000);
    EXPECT_LT(gap(draws.colwise().mean(), numbers(result["estimate"])), 0.15);
    EXPECT_LT(relative_gap(covariance_of(draws), matrix(result["uncertainty"]["covariance"])),
              0.07);
  }
  const Batch pooled = inverse(inverse(covariance_of(first)) + inverse(covariance_of(second)));
  EXPECT_LT(
      relative_gap(matrix(run(draws_job(files, "prior", "bayes"))["uncertainty"]["covariance"]),
                   pooled),
      1e-12);
}

// Ten shards of 100 rows about 0, of which four are shifted.
TEST(Draws, TheMedianCoversDespiteStrayShardsInAnyUnits) {
  for (const Index dimension : {1, 2}) {
    int covered = 0;
    for (int trial = 0; trial < 60; ++trial) {
      const double unit = trial % 2 == 0 ? 1e-6 : 1e6;
      Batch means = normal_rows(10, dimension, 100 + trial) / 10;
      means.topRows(4).array() += 10;
      Batch table(300, 1 + dimension);
      table.rightCols(dimension) = normal_rows(300, dimension, trial) / std::sqrt(1000);
      for (Index i = 0; i < 300; ++i) {
        table(i, 0) = static_cast<double>(i % 10);
        table.row(i).tail(dimension) = unit * (table.row(i).tail(dimension) + means.row(i % 10));
      }
      const Json job =
          draws_job(write_npy("all.npy", table), "likelihood", method("auto", "median"));
      const Json result = run(with(job, "shards", {{"by", 0}}));
      EXPECT_LT(result["uncertainty"]["radius"], 0.5 * unit);
      covered += numbers(result["estimate"]).norm() <= result["uncertainty"]["radius"] ? 1 : 0;
    }
    EXPECT_GE(covered, 50);
  }
}

TEST(Draws, RefusesACombinerThatDoesNotFitTheTempering) {
  const Json files = two_shards();
  EXPECT_THAT(refusal(draws_job(files, "prior", "wasp")), HasSubstr("does not fit"));
  EXPECT_THAT(refusal(draws_job(files, "likelihood", "consensus")), HasSubstr("does not fit"));
  EXPECT_THAT(refusal(draws_job(files, "none", "poe")), HasSubstr("does not fit"));
  EXPECT_THAT(refusal(draws_job(files, "none", "bcm")), HasSubstr("prior_variance"));
  EXPECT_THAT(
      warnings(run(with(draws_job(files, "none", "wasp"), R"({"loss": {"tempering": null}})"))),
      HasSubstr("not stated"));
}

TEST(Draws, NamesTheFileAndTheParameterAtFault) {
  const std::string sound = write_text("a.csv", "x,y\n0,1\n1,0\n2,5\n3,1\n");
  const auto beside = [&](const char* text) {
    return refusal(draws_job({sound, write_text("b.csv", text)}, "prior", "consensus"));
  };
  EXPECT_THAT(beside("x,y\n0,1\n1,1\n2,1\n"),
              AllOf(HasSubstr("b.csv"), HasSubstr("y is constant")));
  EXPECT_THAT(beside("x,y\n0,1\n1,3\n2,5\n"), HasSubstr("y is a linear function"));
  EXPECT_THAT(beside("x,y\n0,1\n1,3\n"), HasSubstr("more than 2 draws"));
  EXPECT_THAT(beside("x,z\n0,1\n1,0\n2,5\n"), HasSubstr("b.csv"));
  // One sampler's draws must not be cut into a shard for each rank.
  EXPECT_EQ(cli_run(draws_job(sound, "prior", "consensus"), 2).status, 2);
}

}  // namespace test::draws
