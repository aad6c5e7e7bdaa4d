// manifork compare, checked against separate runs and closed forms.
#include <cmath>

#include "support/support.hpp"

namespace test::comparing {

Outcome compare(const Json& job, int ranks = 0, const std::string& arguments = "") {
  return cli("compare " + write_text("compare_job.json", job.dump()) + " " + arguments, ranks);
}

Json directions() {
  return json(R"({"manifold": "sphere", "loss": "frechet", "uncertainty": {"level": 0.9},
    "data": {"generate": {"name": "von_mises_fisher", "rows": 600, "kappa": 3}},
    "compare": {"strategies": ["ilea", "naive"], "shards": [2, 150]}})");
}

double angle(const Json& a, const Json& b) {
  return 2 * std::asin((numbers(a) - numbers(b)).norm() / 2);
}

TEST(Compare, EachRecordIsWhatASeparateRunGives) {
  const Json job = with(directions(), R"({"shards": {"count": 3, "assign": "random"}, "seed": 5,
                                          "compare": {"trials": 2}})");
  const Json result = compare(job).result();
  ASSERT_EQ(result["runs"].size(), 8);
  for (const Json& record : result["runs"]) {
    Json alone = with(job, R"({"compare": null})");
    alone["seed"] = 5 + record["trial"].get<int>();
    const Json pooled = run(alone);
    alone["strategy"] = record["strategy"];
    alone["shards"]["count"] = record["shards"];
    const Json own = run(alone);
    for (const char* key : {"estimate", "loss", "rounds", "bytes", "status"}) {
      EXPECT_EQ(record[key], own[key]) << key;
    }
    const double to_truth = angle(own["estimate"], own["truth"]["point"]);
    EXPECT_NEAR(record["distance_to_pooled"], angle(own["estimate"], pooled["estimate"]), 1e-8);
    EXPECT_NEAR(record["distance_to_truth"], to_truth, 1e-9);
    EXPECT_EQ(record["radius"], own["uncertainty"]["radius"]);
    EXPECT_EQ(record["coverage"], to_truth <= record["radius"].get<double>() ? 1 : 0);
  }
  const double first = result["runs"][6]["distance_to_pooled"];
  const double second = result["runs"][7]["distance_to_pooled"];
  EXPECT_NE(first, second);
  EXPECT_NEAR(result["summary"][3]["distance_to_pooled"], std::hypot(first, second) / std::sqrt(2),
              1e-15);
}

TEST(Compare, CoverageTellsHonestRegionsFromNarrowAndWideOnes) {
  const Outcome outcome = compare(json(R"({"loss": {"name": "gaussian_sequence", "alpha": 1},
    "data": {"weights": "n",
             "generate": {"name": "gaussian_sequence", "rows": 50, "n": 1e5, "coefficients": 200}},
    "compare": {"trials": 60, "strategies": ["poe", "wasp",
      {"name": "bayes", "tempering": "likelihood", "combiner": "average"},
      {"name": "bayes", "tempering": "prior", "combiner": "wasserstein"}]}})"));
  const Json summary = outcome.result()["summary"];
  EXPECT_EQ(summary[0]["verdict"], "differs, region too narrow");
  EXPECT_EQ(summary[1]["verdict"], "as pooled");
  EXPECT_GE(summary[1]["coverage"], 0.85);
  EXPECT_EQ(summary[2]["verdict"], "as pooled, region too narrow");
  EXPECT_EQ(summary[2]["coverage"], 0);
  EXPECT_EQ(summary[3]["verdict"], "as pooled, region too wide");
  EXPECT_THAT(outcome.err, HasSubstr("Cheapest to trust: wasp on 50 shards"));
}

TEST(Compare, AStrategyThatFailsOrDoesNotFitIsARowOnAnyNumberOfRanks) {
  const Json job = with(directions(), R"({"stop": {"max_rounds": 2}, "shards": 4, "compare":
    {"strategies": ["sum", "consensus", "allreduce", "naive"], "shards": [600, 4]}})");
  const Outcome alone = compare(job);
  ASSERT_EQ(alone.status, 0) << alone.err;
  const Json result = alone.result();
  EXPECT_EQ(result["reference"]["status"], "converged");
  const Json& runs = result["runs"];
  EXPECT_EQ(runs[0]["status"], "unsuitable");
  EXPECT_THAT(runs[0].value("message", ""), HasSubstr("statistics/1"));
  EXPECT_EQ(runs[2]["status"], "unsuitable");  // Shards of one row.
  EXPECT_TRUE(runs[2]["distance_to_pooled"].is_null());
  EXPECT_EQ(runs[3]["status"], "completed");
  EXPECT_EQ(runs[5]["status"], "max_rounds");
  EXPECT_EQ(result["summary"][5]["trusted"], false);
  EXPECT_THAT(alone.err, HasSubstr("does not fit"));

  const Json shared = compare(job, 3).result()["runs"];
  ASSERT_EQ(shared.size(), runs.size());
  for (size_t k = 0; k < runs.size(); ++k) {
    for (const char* key : {"status", "rounds", "bytes"}) EXPECT_EQ(shared[k][key], runs[k][key]);
  }
  EXPECT_LT(gap(numbers(shared[7]["estimate"]), numbers(runs[7]["estimate"])), 1e-9);
}

TEST(Compare, TriesEveryStrategyThatFitsByDefault) {
  write_text("rows.csv", "x,y\n1,2\n3,5\n4,4\n8,1\n");
  const Json job = json(R"({"manifold": "euclidean", "loss": "frechet",
    "data": {"path": "rows.csv"}, "compare": {"shards": [1, 2], "trials": 2}})");
  const Outcome outcome = compare(job);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Json result = outcome.result();
  EXPECT_GE(result["runs"].size(), 12);
  for (const Json& record : result["runs"]) EXPECT_NE(record["strategy"], "sum");
  EXPECT_LT(gap(numbers(result["runs"].back()["estimate"]), numbers(json("[4, 3]"))), 1e-9);
  EXPECT_THAT(outcome.err, HasSubstr("every trial has the same rows"));
}

TEST(Compare, DensitiesOnDifferentGridsAreComparedAtTheSamePlaces) {
  const Json job = json(R"({"loss": {"name": "kde", "bandwidth": "local", "grid": 400},
    "data": {"generate": {"name": "regression", "rows": 4000, "features": 1}, "columns": [0]},
    "compare": {"strategies": ["sum"], "shards": [40]}})");
  const Json pooled = run(with(job, R"({"shards": 1})"));
  Json split = with(job, R"({"shards": 40, "loss": {"grid": null}})");
  split["loss"]["at"] = pooled["metrics"]["at"];
  const double expected = (numbers(run(split)["estimate"]) - numbers(pooled["estimate"])).norm();
  EXPECT_NEAR(compare(job).result()["runs"][0]["distance_to_pooled"], expected, 0.01 * expected);
}

TEST(Compare, SavesWhatItPrintsAsJsonAndCsv) {
  const Outcome outcome = compare(directions(), 0, "--out saved");
  EXPECT_EQ(read_text("saved/compare.json"), outcome.out);
  for (const std::string name : {"runs", "summary"}) {
    const auto rows = parse_csv(read_text("saved/" + name + ".csv"));
    ASSERT_EQ(rows.size(), 5);
    const auto column = std::ranges::find(rows[0], "distance_to_pooled") - rows[0].begin();
    EXPECT_EQ(rows[4][0], "naive");
    EXPECT_EQ(std::stod(rows[4].at(column)), outcome.result()[name][3]["distance_to_pooled"]);
  }
}

TEST(Compare, RefusesAWrongJobBeforeAnyRun) {
  for (const auto& [changes, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"({"compare": {"strategies": ["ilea", "niave"]}})", "compare.strategies[1]"},
           {R"({"compare": {"shards": [2, {"cuont": 2}]}})", "compare.shards[1]"},
           {R"({"compare": {"shards": [{"by": 0}, {"by": 1}]}})", "the same column"},
           {R"({"data": {"group_by": 0}})", "no pooled answer"},
           {R"({"data": {"generate": null, "path": "absent.csv"}})", "absent.csv"}}) {
    const Outcome outcome = compare(with(directions(), changes));
    EXPECT_EQ(outcome.status, 2) << changes;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

}  // namespace test::comparing
