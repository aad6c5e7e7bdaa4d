#include "data/assignment.hpp"
#include "support/support.hpp"

namespace test::job {

const Json valid = json(R"({"manifold": "sphere", "loss": "frechet", "shards": 3,
    "data": {"generate": {"name": "projected_normal", "rows": 3000, "dim": 4}}})");

TEST(Job, MistakesNameTheKeyWhatWasExpectedAndWhatWasFound) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {R"({"shard": 2})", "unknown key 'shard'; did you mean 'shards'?"},
      {R"({"manifold": "spere"})", "manifold: unknown manifold 'spere'; did you mean 'sphere'?"},
      {R"({"manifold": "frechet"})", "manifold: expected a manifold, found the loss 'frechet'"},
      {R"({"manifold": null})", "the loss 'frechet' has no default manifold"},
      {R"({"manifold": {"name": "sphere", "layot": "unit"}})",
       "manifold: unknown key 'layot'; did you mean 'layout'?"},
      {R"({"loss": {"name": "frechet", "distance": "intrinsik"}})",
       R"(loss.distance: expected "intrinsic" or "extrinsic", found the text 'intrinsik')"},
      {R"({"loss": null})", "the key 'loss' is missing"},
      {R"({"shards": 0})", "shards: expected an integer of at least 1 and up to 1000000, found 0"},
      {R"({"shards": 2.7})", "found 2.7"},
      {R"({"shards": "8"})", "found the text '8'"},
      {R"({"seed": -1})", "seed: expected an integer of at least 0, found -1"},
      {R"({"stop": {"tolerance": -1}})", "stop.tolerance: expected a number of at least 0"},
      {R"({"data": {"path": "a.csv"}})", "expected either 'path' or 'generate', found both"},
      {R"({"data": {"generate": {"rows": null}}})", "data.generate: the key 'rows' is missing"},
      {R"({"start": [1, 0]})", "start: expected a point of 4 numbers, found 2"},
      {R"({"start": [1, 1, 1, 1]})", "start: expected a vector of length 1, found length 2"},
      {R"({"test": {"path": "a.csv"}})", "test: the loss 'frechet' does not score held-out data"},
      {R"({"manifold": "circle", "loss": {"name": "frechet", "distance": "extrinsic"}})",
       R"(loss: 'frechet' with "distance": "extrinsic" needs a manifold that offers embedding/1)"},
  };
  for (const auto& [change, message] : cases) {
    EXPECT_THAT(refusal(with(valid, change)), HasSubstr(message));
  }
}

TEST(Job, RepeatedKeysBadSyntaxAndDeepNestingAreRefused) {
  EXPECT_THAT(refusal([] { json(R"({"a": {"b": 1, "b": 2}})"); }),
              HasSubstr("the key 'b' is repeated"));
  EXPECT_THAT(refusal([] { json("{\n\"a\": 1,\n}"); }), HasSubstr("line 3"));
  EXPECT_THAT(refusal([] { json(std::string(100'000, '[')); }), HasSubstr("nested deeper"));
  EXPECT_EQ(json("\xef\xbb\xbf// a note\n{\"a\": /* here too */ 1}")["a"], 1);
}

TEST(Job, TheResultHoldsAJobThatRunsAgainToTheSameBits) {
  const Json first = run(with(valid, R"({"shards": {"count": 3, "assign": "random"}, "seed": 5})"));
  EXPECT_EQ(first["job"]["strategy"]["update"], "safeguarded");
  const Json second = run(first["job"]);
  EXPECT_EQ(second["estimate"], first["estimate"]);
  EXPECT_EQ(second["job"], first["job"]);
}

TEST(Run, HasTheSameBitsForAnyThreadCount) {
  for (const char* change : {R"({"shards": 1})", R"({"shards": 37})", R"({"strategy": "naive"})"}) {
    const Json job =
        with(with(valid, R"({"data": {"generate": {"rows": 200000, "dim": 37}}})"), change);
    const Json one = run(job, 1);
    for (const int threads : {2, 5}) {
      const Json many = run(job, threads);
      EXPECT_EQ(many["threads"], threads);
      for (const char* key : {"estimate", "loss", "gradient_norm", "rounds"})
        EXPECT_EQ(many[key], one[key]);
    }
  }
}

TEST(Run, CountsARoundForEachSumAndTheBytesThatShardsSent) {
  const Json result = run(with(valid, R"({"strategy": "allreduce", "further_starts": false})"));
  const int rounds = result["rounds"];
  EXPECT_EQ(result["history"].size(), rounds);
  // The start sends a sum and a weight; an evaluation a value, two curvatures and a gradient.
  EXPECT_EQ(result["bytes"], 3 * 8 * ((4 + 1) + (rounds - 1) * (3 + 4)));
}

TEST(Run, StopsShortAtItsBudgetAndSaysSo) {
  for (const int rounds : {1, 2, 3}) {
    Json job = valid;
    job["stop"]["max_rounds"] = rounds;
    const Json result = run(job);
    EXPECT_EQ(result["status"], "max_rounds");
    EXPECT_EQ(result["rounds"], rounds);
    EXPECT_NEAR(numbers(result["estimate"]).norm(), 1, 1e-12);
    EXPECT_GT(result["gradient_norm"], 1e-9);
  }
  EXPECT_EQ(run(with(valid, R"({"stop": {"max_seconds": 1e-9}})"))["status"], "max_seconds");
}

Json regression_job(std::string_view options) {
  Json job = {{"loss", json(options)},
              {"data", {{"path", write_text("r.csv", "1,0,3\n0,2,1\n1,1,3.5\n")}}}};
  job["loss"]["name"] = "least_squares";
  return job;
}

TEST(Run, NeverClaimsConvergenceWithAWrongGradient) {
  for (const char* solver : {"lbfgs", "cg", "trust_region", "descent"}) {
    Json job = regression_job(R"({"wrong_gradient": true})");
    job["strategy"] = {{"name", "allreduce"}, {"solver", solver}};
    EXPECT_THAT(run(job)["status"], testing::AnyOf("stalled", "max_rounds")) << solver;
  }
}

TEST(Run, BacksOffFromOutsideTheDomain) {
  const Json result = run(with(regression_job(R"({"domain": 3.05})"), R"({"start": [2.2, 0]})"));
  EXPECT_EQ(result["status"], "converged");
  EXPECT_LT(gap(numbers(result["estimate"]), Vector{{3, 0.5}}), 1e-9);
}

TEST(Permutation, HitsEachItemOnceAndMixesThem) {
  for (const Index count : {1, 2, 1000, 4097}) {
    const manifork::Permutation shuffle(count, 7);
    std::vector<int> hits(count);
    Index crossed = 0;
    for (Index item = 0; item < count; ++item) {
      ++hits.at(shuffle(item));
      crossed += (item < count / 2) != (shuffle(item) < count / 2) ? 1 : 0;
    }
    EXPECT_THAT(hits, testing::Each(1));
    EXPECT_NEAR(crossed, count / 2.0, 2 * std::sqrt(count));
  }
}

TEST(Generate, FewerRowsAreTheFirstOfMoreAndSeedsDiffer) {
  const Json few = {{"name", "von_mises_fisher"}, {"rows", 10}};
  const Batch many = generated(with(few, R"({"rows": 5000})"));
  EXPECT_EQ(generated(few), many.topRows(10));
  EXPECT_NE(generated(few, 1), many.topRows(10));
  EXPECT_NE(many.row(0), many.row(1024));
}

}  // namespace test::job
