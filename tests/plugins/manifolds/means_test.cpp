// Means on every manifold, by every strategy.
#include "cases.hpp"

namespace test::means {

class Means : public testing::TestWithParam<Case> {
 protected:
  Vector estimate(const Json& result) const { return space.read(numbers(result["estimate"])); }

  mf::Manifold space = GetParam().space();
};

TEST_P(Means, TwoWeightedPointsMeetOnTheirGeodesic) {
  const Batch pair = GetParam().rows(2, 0.4);
  Batch rows(4, pair.cols());
  rows << pair.row(0), pair.row(0), pair.row(1), pair.row(0);
  const Json result = run(GetParam().job(rows));
  const Vector x = space.read(pair.row(0));
  const Vector v = space.log(x, space.read(pair.row(1)));
  EXPECT_LT(space.distance(estimate(result), space.exp(x, v / 4)), 1e-9);
  EXPECT_NEAR(result["loss"], 3 * space.inner(x, v, v) / 16, 1e-12);
}

TEST_P(Means, EveryStrategyFindsWhereTheLogsCancel) {
  const Json job = with(GetParam().job(GetParam().rows(240, 0.3)), R"({"shards": 3})");
  const Batch points = GetParam().points(240, 0.3);
  const auto imbalance = [&](std::string_view strategy) {
    const Json result = run(with(job, strategy));
    EXPECT_THAT(result["status"], testing::AnyOf("converged", "completed")) << strategy;
    EXPECT_EQ(result["warnings"].size(), 0) << strategy;
    const Vector mean = estimate(result);
    return space.norm(mean, space.logs(mean, mf::as_batch(points)).colwise().mean());
  };
  EXPECT_LT(imbalance(R"({"strategy": "ilea"})"), 1e-9);
  EXPECT_LT(imbalance(R"({"strategy": {"name": "ilea", "update": "plain"}})"), 1e-9);
  EXPECT_LT(imbalance(R"({"strategy": "allreduce"})"), 1e-9);
  EXPECT_LT(imbalance(R"({"strategy": {"name": "allreduce", "solver": "trust_region"}})"), 1e-9);
  EXPECT_LT(imbalance(R"({"strategy": "naive"})"), 1e-3);
}

TEST_P(Means, ExtrinsicMeanOfCloseDataIsNearTheIntrinsic) {
  const Json job = GetParam().job(GetParam().rows(50, 0.01));
  const Json result = run(with(job, R"({"loss": {"name": "frechet", "distance": "extrinsic"}})"));
  EXPECT_EQ(result["status"], "converged");
  EXPECT_LT(space.distance(estimate(result), estimate(run(job))), 1e-4);
}

TEST_P(Means, IdenticalPointsHaveNoVariance) {
  const Batch one = GetParam().rows(1, 0.3);
  for (const auto& [copies, shards] : {std::pair{1, 1}, {3, 1}, {1, 4}, {3, 5}}) {
    Json job = GetParam().job(one.replicate(copies, 1));
    job["shards"] = shards;
    const Json result = run(job);
    EXPECT_EQ(result["status"], "converged");
    EXPECT_LT(result["loss"], 1e-28);
    EXPECT_LE(result["rounds"], 3);
    EXPECT_LT(gap(numbers(result["estimate"]), one.row(0)), 1e-14);
  }
}

TEST_P(Means, TinyVarianceKeepsItsDigits) {
  const Vector x = GetParam().points(1, 0.3).row(0);
  const Vector v = 1e-9 * space.basis(x).row(0);
  Batch rows(2, space.row_shape().size());
  rows << space.write(space.exp(x, v)).transpose(), space.write(space.exp(x, -v)).transpose();
  const Json result = run(GetParam().job(rows));
  EXPECT_EQ(result["status"], "converged");
  EXPECT_NEAR(result["loss"], 1e-18, 1e-23);
}

TEST_P(Means, GeneratorScattersAboutItsTruth) {
  if (GetParam().label == "euclidean") return;  // It borrows the sphere's generator.
  Json job = Case::mean_of(GetParam().choice, "");
  job["data"] = {{"generate", GetParam().source(2000, 0.03)}};
  const Json result = run(job);
  const double variance = 0.03 * 0.03 * static_cast<double>(space.dimension());
  EXPECT_NEAR(result["loss"], variance, 0.12 * variance);
  EXPECT_LT(space.distance(estimate(result), space.read(numbers(result["truth"]["point"]))),
            4 * std::sqrt(variance / 2000));
}

INSTANTIATE_TEST_SUITE_P(All, Means, testing::ValuesIn(all_cases()), label_of);

}  // namespace test::means
