#include "support/support.hpp"

namespace test::mpi {

class Ranks : public testing::TestWithParam<int> {
 protected:
  static void expect_as_in_one_process(const Json& job) {
    const Json alone = run(job);
    const Outcome outcome = cli_run(job, GetParam());
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const Json spread = outcome.result();
    EXPECT_EQ(spread["ranks"], GetParam());
    for (const char* key : {"status", "rows", "rows_dropped", "shards", "rounds", "bytes"}) {
      EXPECT_EQ(spread[key], alone[key]) << key << job;
    }
    EXPECT_LT(gap(numbers(spread["estimate"]), numbers(alone["estimate"])), 1e-10) << job;
  }

  // Only one rank prints it.
  static void expect_one_message(const Outcome& outcome, int status, const std::string& message) {
    EXPECT_EQ(outcome.status, status);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_EQ(outcome.err.find("manifork:"), outcome.err.rfind("manifork:")) << outcome.err;
  }
};

Json airports(std::string_view changes) {
  Json job = manifork::read_json(source_dir() / "examples/airports.json");
  job["data"]["path"] = (source_dir() / "examples/airports.csv").string();
  return with(job, changes);
}

TEST_P(Ranks, EveryStrategyAgreesWithOneProcess) {
  for (const char* change : {"{}", R"({"strategy": "allreduce"})", R"({"strategy": "naive"})",
                             R"({"strategy": {"name": "ilea", "update": "plain"}})"}) {
    expect_as_in_one_process(airports(change));
  }
}

// The naive estimate depends on which rows share a shard.
TEST_P(Ranks, EveryWayOfCuttingGivesTheSameShardsAsOneProcess) {
  for (const char* shards : {"1", "7", R"({"count": 5, "assign": "random"})",
                             R"({"count": 5, "assign": "spatial"})", R"({"by": "state"})"}) {
    Json job = airports(R"({"strategy": "naive"})");
    job["shards"] = json(shards);
    expect_as_in_one_process(job);
  }
}

TEST_P(Ranks, GeneratedRowsArraysAndSeveralFilesAgreeWithOneProcess) {
  const Json job =
      json(R"({"manifold": "sphere", "loss": "frechet", "strategy": "naive", "shards": 5,
      "data": {"generate": {"name": "von_mises_fisher", "rows": 7001, "dim": 300, "kappa": 90}}})");
  expect_as_in_one_process(job);
  Batch rows = generated(job["data"]["generate"]).topRows(900);
  rows(17, 3) = mf::unknown;
  write_npy("a.npy", rows);
  write_npy("b.npy", rows.bottomRows(50));
  expect_as_in_one_process(
      with(job, R"({"data": {"generate": null, "path": "a.npy", "missing": "drop"}})"));
  expect_as_in_one_process(with(
      job, R"({"shards": null, "data": {"generate": null, "path": "*.npy", "missing": "drop"}})"));
}

TEST_P(Ranks, MoreRanksThanRowsStillAnswer) {
  write_text("p.csv", "0.6,0.8\n");
  const Outcome outcome = cli_run(
      json(R"({"manifold": "sphere", "loss": "frechet", "data": {"path": "p.csv"}})"), GetParam());
  EXPECT_LT(gap(numbers(outcome.result()["estimate"]), Vector{{0.6, 0.8}}), 1e-15);
}

TEST_P(Ranks, ABadRowOnTheLastRankEndsAllWithItsMessage) {
  write_text("p.csv", read_text(source_dir() / "examples/airports.csv") + "ZZZ,a,b,c,d,95,0\n");
  for (const char* shards : {"{}", R"({"shards": {"count": 6, "assign": "random"}})"}) {
    expect_one_message(
        cli_run(with(airports(shards), R"({"data": {"path": "p.csv"}})"), GetParam()), 2,
        "p.csv: line 3378 (id 'ZZZ'): expected a latitude from -90 to 90, found 95");
  }
  expect_one_message(cli_run(airports(R"({"shard": 2})"), GetParam()), 2, "unknown key 'shard'");
  write_text("a.csv", "latitude,longitude,iata\n1,2,a\n");
  expect_one_message(cli_run(airports(R"({"data": {"path": ["a.csv", "b.csv"]}})"), GetParam()), 2,
                     "b.csv: cannot read");
}

Json faulty_job(const char* option, int shard) {
  return {{"loss", {{"name", "least_squares"}, {option, shard}}},
          {"data", {{"path", write_npy("r.npy", normal_rows(300, 6, 0))}}}};
}

TEST_P(Ranks, APluginsErrorOnOneRankEndsAllWithItsMessage) {
  expect_one_message(cli_run(faulty_job("failing_shard", GetParam() - 1), GetParam()), 1,
                     "this shard was told to fail");
}

TEST_P(Ranks, ASignalToOneRankEndsAllWithTheBestPoint) {
  const Outcome outcome = cli_run(faulty_job("signalling_shard", GetParam() - 1), GetParam());
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.result()["status"], "interrupted");
  EXPECT_EQ(outcome.result()["rounds"], 1);
}

INSTANTIATE_TEST_SUITE_P(Mpi, Ranks, testing::Values(2, 3));

}  // namespace test::mpi
