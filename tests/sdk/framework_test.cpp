// Jobs on arrays in memory, through the public library.
#include <manifork/framework.hpp>

#include "support/support.hpp"

namespace test::in_memory {

using manifork::run_job;

TEST(RunJob, ReadsNamedColumnsAndSeveralArrays) {
  const std::vector<double> first = {1, 10, 1, 3, 20, 1};
  const std::vector<double> second = {5, 30, 2};
  const std::vector<std::string> names = {"x", "y", "w"};
  const manifork::JobResult result = run_job(
      R"({"manifold": "euclidean", "loss": "frechet", "data": {"columns": ["y", "x"], "weights": "w"}})",
      {.data = {{first, {2, 3}, names}, {second, {1, 3}, names}}, .out = scratch() / "out"});
  EXPECT_TRUE(result.finished);
  EXPECT_THAT(result.estimate, testing::Pointwise(testing::DoubleNear(1e-9), {22.5, 3.5}));
  EXPECT_EQ(json(result.json)["shards"], 2);
  EXPECT_EQ(json(read_text("out/result.json"))["status"], result.status);
}

TEST(RunJob, TakesMatrices) {
  const std::vector<double> matrices = {1, 0, 0, 1, 4, 0, 0, 9};
  const manifork::JobResult result =
      run_job(R"({"manifold": "spd", "loss": "frechet"})", {.data = {{matrices, {2, 2, 2}}}});
  EXPECT_THAT(result.shape, testing::ElementsAre(2, 2));
  EXPECT_THAT(result.estimate, testing::Pointwise(testing::DoubleNear(1e-8), {2.0, 0.0, 0.0, 3.0}));
}

TEST(RunJob, ThrowsAnInvalidArgumentThatNamesTheFault) {
  const std::vector<double> values = {1, 0, 0, 7};
  const auto expect_refusal = [&](const char* job, const manifork::ArrayView& array,
                                  const char* cause) {
    EXPECT_THAT([&] { run_job(job, {.data = {array}}); },
                testing::ThrowsMessage<std::invalid_argument>(HasSubstr(cause)));
  };
  const char* job = R"({"manifold": "sphere", "loss": "frechet"})";
  expect_refusal(job, {values, {3, 2}}, "data[0]: the shape 3 x 2 does not fit the 4 values");
  expect_refusal(job, {values, {2, 2}, {"x"}}, "a name for each of 2 columns");
  expect_refusal(job, {values, {2, 2}}, "row 1");
  expect_refusal("{", {values, {2, 2}}, "job: parse error");
}

}  // namespace test::in_memory
