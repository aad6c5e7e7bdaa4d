#include <fstream>

#include "dense_gp.hpp"

namespace test::real_data {

TEST(Faithful, TheRulesOfThumbMatchRAndSciPy) {
  SKIP_WITHOUT_REFERENCE_DATA();
  const Json reference = expected("faithful");
  const std::pair<const char*, const char*> rules[] = {
      {"nrd0", "R_nrd0"}, {"scott", "scipy_scott"}, {"silverman", "scipy_silverman"}};
  for (const auto& [rule, key] : rules) {
    const Json data{{"path", reference_file("faithful.csv")}, {"columns", {"eruptions"}}};
    const Json loss{{"name", "kde"}, {"bandwidth", rule}, {"at", reference["at"]}};
    const Json metrics = run({{"loss", loss}, {"data", data}, {"shards", 5}})["metrics"];
    EXPECT_NEAR(metrics["bandwidth"], reference[key]["bandwidth"], 1e-13);
    EXPECT_LT(gap(numbers(metrics["density"]), numbers(reference[key]["density"])), 1e-13);
  }
}

// Every fifth row is held out, and the rest are dealt to 4 shards in turn.
std::pair<Batch, Batch> airfoil_rows() {
  std::ifstream file(reference_file("airfoil.dat"));
  Batch rows(1203, 7);
  Batch held_out(300, 6);
  for (Index i = 0, taken = 0; i < 1503; ++i) {
    for (Index j = 0; j < 6; ++j) file >> (i % 5 == 4 ? held_out(i / 5, j) : rows(taken, j));
    if (i % 5 == 4) continue;
    rows(taken, 6) = static_cast<double>(taken % 4);
    ++taken;
  }
  return {rows, held_out};
}

Json airfoil(const Json& loss) {
  const auto [rows, held_out] = airfoil_rows();
  return with(dense::job_of(loss, rows, held_out), R"({"shards": {"by": 6}})");
}

void expect_scores(const Json& result, const Json& reference, double tolerance) {
  const Json& metrics = result["metrics"];
  EXPECT_NEAR(metrics["test_rmse"], reference["rmse"], tolerance);
  EXPECT_NEAR(-metrics["log_predictive_density"].get<double>(), reference["nlpd"], tolerance);
  EXPECT_NEAR(metrics["coverage"], reference["coverage95"], 1e-12);
  EXPECT_LT(gap(numbers(result["estimate"]).head(3), numbers(reference["first3_mean"])), tolerance);
  EXPECT_LT(gap(numbers(result["uncertainty"]["noisy_variance"]).head(3).cwiseSqrt(),
                numbers(reference["first3_sd_with_noise"])),
            tolerance);
}

TEST(Airfoil, GivenHyperparametersMatchScikitLearn) {
  SKIP_WITHOUT_REFERENCE_DATA();
  const Json reference = expected("airfoil");
  Json job = airfoil(json(R"({"name": "gp", "length_scale": [0.3, 1.2, 0.7, 3, 0.5],
                              "variance": 1.5, "noise_variance": 0.03, "inducing": 1203})"));
  const Json exact = run(job);
  expect_scores(exact, reference["exact"], 1e-7);
  EXPECT_NEAR(exact["metrics"]["log_marginal_likelihood"],
              reference["exact"]["log_marginal_likelihood_standardised"], 1e-6);
  for (const std::string name : {"poe", "bcm", "rbcm"}) {
    SCOPED_TRACE(name);
    job["strategy"] = name;
    expect_scores(run(job), reference[name], 1e-9);
  }
}

// The reference weighs each expert by 1/4, and we by its share of 301 or 300 rows. So the same four
// experts must give the reference's answer under its weights, and ours under ours.
TEST(Airfoil, TheGeneralisedProductDiffersFromTheReferenceByItsWeightsAlone) {
  SKIP_WITHOUT_REFERENCE_DATA();
  const auto [rows, held_out] = airfoil_rows();
  const Eigen::RowVectorXd centre = rows.leftCols(6).colwise().mean();
  const Eigen::RowVectorXd scale =
      (rows.leftCols(6).rowwise() - centre).colwise().norm() / std::sqrt(1203);
  const auto standard = [&](const Batch& b) -> Batch {
    return (b.leftCols(6).rowwise() - centre).array().rowwise() / scale.array();
  };
  const dense::Process process{"rbf", Vector{{0.3, 1.2, 0.7, 3, 0.5}}, 1.5, 0.03};
  Batch precisions(300, 4);
  Batch pulls(300, 4);
  for (Index shard = 0; shard < 4; ++shard) {
    const Batch own = rows(Eigen::seq(shard, 1202, 4), Eigen::all);
    const Json expert = run(with(dense::job_of(process.loss(), standard(own), standard(held_out)),
                                 R"({"strategy": "poe"})"));
    precisions.col(shard) = numbers(expert["uncertainty"]["variance"]).cwiseInverse();
    pulls.col(shard) = numbers(expert["estimate"]).cwiseProduct(precisions.col(shard));
  }
  const auto combined = [&](const Vector& weights) {
    const Eigen::ArrayXd variance = (precisions * weights).cwiseInverse();
    return std::pair<Vector, Vector>(centre[5] + scale[5] * variance * (pulls * weights).array(),
                                     scale[5] * scale[5] * variance);
  };
  EXPECT_NEAR((combined(Vector::Constant(4, 0.25)).first - held_out.col(5)).norm() / std::sqrt(300),
              expected("airfoil")["gpoe"]["rmse"], 1e-9);
  const auto [mean, variance] = combined(Vector{{301, 301, 301, 300}} / 1203);
  const Json job =
      with(airfoil(process.loss()), R"({"strategy": "gpoe", "loss": {"standardize": true}})");
  dense::expect_law(run(job), mean, variance);
}

TEST(Airfoil, TheDefaultIsAsGoodAsTheExactProcess) {
  SKIP_WITHOUT_REFERENCE_DATA();
  // The file is sorted by its inputs, so these shards are regions.
  const Json result =
      run(with(airfoil("gp"), R"({"shards": 4, "data": {"columns": [0, 1, 2, 3, 4, 5]}})"));
  EXPECT_LT(result["metrics"]["test_rmse"],
            1.1 * expected("airfoil")["exact"]["rmse"].get<double>());
  EXPECT_NEAR(result["metrics"]["coverage"], 0.95, 0.03);
  EXPECT_THAT(result["warnings"], testing::IsEmpty());
}

}  // namespace test::real_data
