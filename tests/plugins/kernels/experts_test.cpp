#include "dense_gp.hpp"

namespace test::experts {

using namespace dense;
using Array = Eigen::ArrayXd;

// Three shards of unequal size, named in a fourth column.
struct Divided {
  static constexpr std::array<Index, 4> starts{0, 20, 55, 120};

  Process process{"matern52"};
  Batch rows = smooth_rows(120, 1);
  Batch held_out = smooth_rows(27, 2);

  Json job(const Json& strategy) const {
    Vector shard(120);
    for (Index i = 0; i < 120; ++i) shard[i] = i < starts[1] ? 0 : i < starts[2] ? 1 : 2;
    Json result = job_of(process.loss(), beside(rows, shard), held_out);
    result["strategy"] = strategy;
    result["shards"] = {{"by", 3}};
    return result;
  }

  static double share(size_t j) { return static_cast<double>(starts[j + 1] - starts[j]) / 120; }
  Batch shard(size_t j) const { return rows.middleRows(starts[j], starts[j + 1] - starts[j]); }

  // The total of term(share, local mean, local variance).
  Array total(const std::string& tempering,
              const std::function<Array(double, const Array&, const Array&)>& term) const {
    Array sum = Array::Zero(held_out.rows());
    for (size_t j = 0; j < 3; ++j) {
      Process tempered = process;
      if (tempering == "likelihood") tempered.noise *= share(j);
      if (tempering == "prior") tempered.variance /= share(j);
      const Law law = tempered.posterior(shard(j), held_out);
      sum += term(share(j), law.mean, law.covariance.diagonal());
    }
    return sum;
  }
};

TEST(GpExperts, ProductsAndCommitteesFollowTheirFormulas) {
  const Divided data;
  const double prior = data.process.variance;
  for (const std::string name : {"poe", "gpoe", "bcm", "rbcm", "consensus"}) {
    SCOPED_TRACE(name);
    const std::string tempering = name == "consensus" ? "prior" : "none";
    const auto g = [&](double w, const Array& v) -> Array {
      if (name == "rbcm") return (prior / v).log() / 2;
      return Array::Constant(v.size(), name == "gpoe" ? w : 1);
    };
    const double removed = name.ends_with("bcm") ? 1 / prior : 0;
    const Array precision =
        removed + data.total(tempering, [&](double w, const Array&, const Array& v) -> Array {
          return g(w, v) * (1 / v - removed);
        });
    const Array weighted = data.total(
        tempering,
        [&](double w, const Array& m, const Array& v) -> Array { return g(w, v) * m / v; });
    expect_law(run(data.job(name)), weighted / precision, 1 / precision);
  }
}

TEST(GpExperts, AveragesAreAveragedKernelRidge) {
  const Divided data;
  const double lambda = data.process.noise / 120;
  Vector ridge = Vector::Zero(27);
  for (size_t j = 0; j < 3; ++j) {
    const Batch rows = data.shard(j);
    Matrix k = data.process.covariance(rows, rows);
    k.diagonal().array() += static_cast<double>(rows.rows()) * lambda;
    const Vector coefficients = inverse(k) * Vector(rows.col(2));
    ridge += Divided::share(j) * (data.process.covariance(data.held_out, rows) * coefficients);
  }
  const auto deviation = [](double w, const Array&, const Array& v) -> Array {
    return w * v.sqrt();
  };
  const auto variance = [](double w, const Array&, const Array& v) -> Array { return w * w * v; };
  expect_law(run(data.job("wasp")), ridge, data.total("likelihood", deviation).square());
  expect_law(run(data.job(json(R"({"name": "bayes", "combiner": "average"})"))), ridge,
             data.total("prior", variance));
}

TEST(GpExperts, TheJointCommitteeFollowsTheMatrixFormula) {
  const Divided data;
  const Matrix prior = inverse(data.process.covariance(data.held_out, data.held_out));
  Matrix precision = prior;
  Vector weighted = Vector::Zero(27);
  for (size_t j = 0; j < 3; ++j) {
    const Law law = data.process.posterior(data.shard(j), data.held_out);
    const Matrix own = inverse(law.covariance);
    precision += own - prior;
    weighted += own * law.mean;
  }
  const Matrix covariance = inverse(precision);
  const Json result = run(with(data.job("bcm"), R"({"loss": {"joint": true}})"));
  expect_law(result, {covariance * weighted, covariance}, 1e-8);
  EXPECT_THAT(warnings(result), HasSubstr("too few to carry"));
}

TEST(GpExperts, JointMethodsOnADenseQuerySetAreThePooledProcess) {
  Divided data;
  data.held_out = data.rows;
  const Law law = data.process.posterior(data.rows, data.rows);
  for (const char* name : {"bcm", "consensus"}) {
    const Json result = run(with(data.job(name), R"({"loss": {"joint": true}})"));
    expect_law(result, law, 1e-7);
    EXPECT_THAT(result["warnings"], testing::IsEmpty());
  }
}

TEST(GpExperts, AveragesNeedRandomShardsAndCommitteesSpatialOnes) {
  const Json job = json(R"({
    "loss": {"name": "gp", "kernel": "matern32", "length_scale": 0.1, "variance": 1,
             "noise_variance": 0.25, "standardize": false},
    "data": {"generate": {"name": "gaussian_process", "rows": 1024, "kernel": "matern32",
                          "length_scale": 0.1, "noise_variance": 0.25}},
    "test": {"generate": {"rows": 300, "noise_variance": 0}}})");
  const auto fit = [&](const char* strategy, const char* assign, int count = 32) {
    Json changed = job;
    changed["strategy"] = strategy;
    changed["shards"] = {{"count", count}, {"assign", assign}};
    return run(changed);
  };
  const double pooled = fit("bcm", "random", 1)["metrics"]["test_rmse"];
  const auto excess = [&](const Json& result) {
    return std::pow(result["metrics"]["test_rmse"].get<double>() / pooled, 2);
  };
  const Json suited[] = {fit("bcm", "spatial"), fit("sum", "spatial"), fit("wasp", "random")};
  EXPECT_LT(excess(suited[0]), 1.5);
  EXPECT_NEAR(excess(suited[1]), 1, 1e-3);
  EXPECT_LT(excess(suited[2]), 4);
  for (const Json& result : suited) EXPECT_THAT(result["warnings"], testing::IsEmpty());

  const Json shrunk = fit("wasp", "spatial");
  EXPECT_GT(excess(shrunk), 20);
  EXPECT_THAT(warnings(shrunk), HasSubstr("pull the prediction towards its mean"));
  const Json overlapping = fit("bcm", "random");
  EXPECT_GT(excess(overlapping), 1.5);
  EXPECT_THAT(warnings(overlapping), HasSubstr("these shards overlap"));
}

TEST(GpExperts, SortedRowsCountAsRegions) {
  const Json job = job_of(Process().loss(), sorted(smooth_rows(90, 1)), smooth_rows(5, 2));
  EXPECT_THAT(warnings(run(with(job, R"({"strategy": "consensus", "shards": 3})"))),
              HasSubstr("different regions"));
}

class EachMethod : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(
    Gp, EachMethod,
    testing::Values(R"({"strategy": "sum"})", R"({"strategy": "poe"})", R"({"strategy": "gpoe"})",
                    R"({"strategy": "bcm"})", R"({"strategy": "rbcm"})", R"({"strategy": "wasp"})",
                    R"({"strategy": "consensus"})",
                    R"({"strategy": {"name": "bayes", "combiner": "average"}})",
                    R"({"strategy": {"name": "bayes", "combiner": "median"}})",
                    R"({"strategy": "bcm", "loss": {"joint": true}})"));

TEST_P(EachMethod, RanksAndTheSavedModelAgreeWithOneProcess) {
  const Json job = with(with(Divided().job("sum"), R"({"loss": {"noise_variance": null,
    "length_scale": null, "standardize": true}})"),
                        GetParam());
  const Json alone = run(job);
  const Outcome ranks = cli_run(job, 2, "--out saved");
  ASSERT_EQ(ranks.status, 0) << ranks.err;
  const Json result = ranks.result();
  expect_law(result, numbers(alone["estimate"]), numbers(alone["uncertainty"]["variance"]), 1e-6);
  EXPECT_EQ(result["bytes"], alone["bytes"]);
  EXPECT_EQ(result["warnings"], alone["warnings"]);

  const Outcome predicted = cli("predict saved test.npy");
  ASSERT_EQ(predicted.status, 0) << predicted.err;
  for (const std::string& text : {predicted.out, read_text(scratch() / "saved/predictions.csv")}) {
    const auto table = parse_csv(text);
    ASSERT_EQ(table.size(), 28);
    EXPECT_THAT(table[0], testing::ElementsAre("mean", "latent_variance", "noisy_variance", "lower",
                                               "upper"));
    for (size_t i = 0; i < 27; ++i) {
      const double mean = result["estimate"][i];
      const double noisy = result["uncertainty"]["noisy_variance"][i];
      EXPECT_NEAR(std::stod(table[i + 1][0]), mean, 1e-9);
      EXPECT_NEAR(std::stod(table[i + 1][1]), result["uncertainty"]["variance"][i], 1e-9);
      EXPECT_NEAR(std::stod(table[i + 1][4]), mean + 1.959963985 * std::sqrt(noisy), 1e-8);
    }
  }
}

}  // namespace test::experts
