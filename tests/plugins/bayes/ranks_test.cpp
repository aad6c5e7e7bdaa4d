// Each method gives the same answer, in as many rounds and bytes, under mpirun as in one process.
#include "common.hpp"

namespace test::ranks {

void expect_same_on_ranks(const Json& job, int ranks = 2) {
  SCOPED_TRACE(job.dump());
  const Json alone = run(job);
  const Outcome outcome = cli_run(job, ranks);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Json spread = outcome.result();
  EXPECT_LT(gap(numbers(spread["estimate"]), numbers(alone["estimate"])), 1e-9);
  EXPECT_NEAR(spread["uncertainty"]["radius"], alone["uncertainty"]["radius"], 1e-7);
  EXPECT_EQ(spread["rounds"], alone["rounds"]);
  EXPECT_EQ(spread["bytes"], alone["bytes"]);
}

Json sequence_job() {
  return json(R"({"loss": {"name": "gaussian_sequence", "grid": 0}, "data": {"weights": "n",
    "generate": {"name": "gaussian_sequence", "rows": 5, "n": 5000, "coefficients": 40}}})");
}

TEST(Ranks, EveryTemperingAndCombiner) {
  for (const char* tempering : {"none", "likelihood", "prior"}) {
    for (const char* combiner : {"average", "wasserstein"}) {
      expect_same_on_ranks(with(sequence_job(), "strategy", method(tempering, combiner)));
    }
  }
  for (const Json& strategy : {method("undersmooth", "auto"), method("auto", "median"), Json("poe"),
                               Json("gpoe"), Json("bcm"), Json("rbcm")}) {
    expect_same_on_ranks(with(sequence_job(), "strategy", strategy));
  }
}

TEST(Ranks, EveryTuningAndBits) {
  Json job = sequence_job();
  for (const char* tuning : {"naive", "interactive", "hierarchical", "hierarchical_local",
                             "hierarchical_summed", "lepskii", "lepskii_local", "cv", "cv_local"}) {
    job["loss"]["alpha"] = tuning;
    expect_same_on_ranks(job);
  }
  expect_same_on_ranks(with(sequence_job(), R"({"loss": {"bits": 100}})"), 3);
}

TEST(Ranks, RegressionAndTheSphere) {
  const Json regression =
      json(R"({"loss": {"name": "regression", "family": "logistic"}, "shards": 3,
    "data": {"generate": {"name": "regression", "family": "logistic", "rows": 900}}, "uncertainty": {}})");
  const Json sphere =
      json(R"({"manifold": "sphere", "loss": "frechet", "shards": 3, "uncertainty": {},
    "data": {"generate": {"name": "von_mises_fisher", "kappa": 20, "rows": 300}}})");
  for (const char* strategy : {"ilea", "consensus", "wasp"}) {
    expect_same_on_ranks(with(regression, "strategy", strategy));
    expect_same_on_ranks(with(sphere, "strategy", strategy), 4);  // One rank is idle.
  }
}

TEST(Ranks, Draws) {
  Json job = {{"loss", "draws"}};
  for (const int shard : {0, 1, 2}) {
    job["data"]["path"][shard] =
        write_npy(fmt::format("{}.npy", shard), normal_rows(50 + shard, 2, shard));
  }
  for (const Json& strategy : {Json("consensus"), Json("wasp"), method("auto", "median")}) {
    expect_same_on_ranks(with(job, "strategy", strategy));
  }
}

}  // namespace test::ranks
