#include <Eigen/Eigenvalues>

#include "support/support.hpp"

namespace test::pca {

Json job_for(const Batch& rows, Index rank, Index shards = 4) {
  return {{"manifold", {{"rank", rank}}},
          {"loss", {{"name", "pca"}}},
          {"data", {{"path", write_npy("p.npy", rows)}}},
          {"shards", shards}};
}

Batch decaying(Index rows, Index width, double decay) {
  return generated(
      {{"name", "decaying_spectrum"}, {"rows", rows}, {"dim", width}, {"decay", decay}});
}

// Against the dense decomposition of the covariance, or of the Gram matrix where that is smaller.
void expect_components(const Json& result, const Batch& centred, double accuracy = 1e-7) {
  const bool wide = centred.cols() > centred.rows();
  const Eigen::MatrixXd x = wide ? Eigen::MatrixXd(centred.transpose()) : Eigen::MatrixXd(centred);
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> dense(x.transpose() * x /
                                                             (centred.rows() - 1));
  const Vector eigenvalues = numbers(result["metrics"]["eigenvalues"]);
  const Vector flat = numbers(result["estimate"]);
  const mf::BatchView components(flat.data(), centred.cols(), eigenvalues.size());
  EXPECT_EQ(result["status"], "converged");
  for (Index k = 0; k < eigenvalues.size(); ++k) {
    const Index place = x.cols() - 1 - k;
    const Vector wanted = wide ? Vector((x * dense.eigenvectors().col(place)).normalized())
                               : Vector(dense.eigenvectors().col(place));
    EXPECT_NEAR(eigenvalues[k] / dense.eigenvalues()[place], 1, accuracy) << k;
    EXPECT_LT(std::min(gap(components.col(k), wanted), gap(components.col(k), -wanted)), accuracy)
        << k;
  }
  EXPECT_NEAR(result["metrics"]["explained_variance"],
              eigenvalues.sum() / dense.eigenvalues().sum(), accuracy);
}

Batch centre(const Batch& rows) { return rows.rowwise() - rows.colwise().mean(); }

TEST(Pca, IllConditionedDataTakeAtMostTenRounds) {
  const Batch rows = decaying(20'000, 40, 2);
  for (const Index shards : {1, 4, 16}) {
    const Json result = run(job_for(rows, 5, shards));
    EXPECT_LE(result["rounds"], 10) << shards;
    if (shards == 16) expect_components(result, centre(rows));
  }
  const Json ordinary = run(with(job_for(rows, 5), R"({"strategy": "allreduce"})"));
  expect_components(ordinary, centre(rows), 1e-6);
  EXPECT_GT(ordinary["rounds"], 30);
}

TEST(Pca, ThinPassesMatchTheDenseAnswerAtOddSizes) {
  for (const auto& [width, rank] : {std::pair{7, 1}, {64, 3}, {131, 6}, {333, 7}, {41, 13}}) {
    const Batch rows = decaying(60, width, 1);
    expect_components(run(job_for(rows, rank, width < 60 ? 10 : 2)), centre(rows));
  }
  const Batch rows = decaying(611, 231, 1);
  expect_components(run(job_for(rows, 1, 2)), centre(rows));
}

TEST(Pca, CovariancesMatchTheDenseAnswerAtEveryKindOfWidth) {
  for (const Index width : {1, 2, 3, 4, 5, 6, 8, 15, 23, 24, 25, 50}) {
    const Batch rows = decaying(203, width, 1);
    expect_components(run(job_for(rows, std::min<Index>(width, 2), 1)), centre(rows));
  }
}

TEST(Pca, AFarFirstRowOfNoWeightCostsNoDigits) {
  const Batch rows = decaying(100, 9, 1);
  Batch weighted = Batch::Constant(101, 10, 1e7);
  weighted.bottomRows(100) << Vector::Ones(100), rows;
  weighted(0, 0) = 0;
  const Json result = run(with(job_for(weighted, 2, 1), R"({"data": {"weights": 0}})"));
  EXPECT_LT(gap(numbers(result["estimate"]), numbers(run(job_for(rows, 2))["estimate"])), 1e-7);
}

TEST(Pca, AHundredThousandColumnsNeedNoCovariance) {
  const Batch rows = decaying(12, 100'000, 1.5);
  expect_components(run(job_for(rows, 2, 2)), centre(rows));
}

TEST(Pca, ConvergesOnNoiseAndOnShardsThatDisagree) {
  const Batch noise = normal_rows(3000, 60, 3);
  expect_components(run(job_for(noise, 4, 10)), centre(noise), 1e-6);
  const Batch wide = normal_rows(150, 700, 4);
  expect_components(run(job_for(wide, 6, 2)), centre(wide), 1e-6);
  const Json alone = run(job_for(wide, 6, 1));
  expect_components(alone, centre(wide), 1e-6);
  EXPECT_LE(alone["rounds"], 20);
  // The leading shard never sees the direction of most variance.
  Batch sites = decaying(4000, 20, 1);
  sites.col(19).head(1000).setZero();
  sites.col(19).tail(3000) *= 30;
  expect_components(run(job_for(sites, 1)), centre(sites));
  expect_components(run(job_for(sites, 3, 1000)), centre(sites));
}

TEST(Pca, ALargeOffsetOrATinyScaleCostsNoDigits) {
  // On a grid, so that adding the offset is exact.
  const Batch rows = (decaying(2000, 12, 1) * 1024).array().round() / 1024;
  expect_components(run(job_for(rows.array() + 1e9, 3)), centre(rows));
  expect_components(run(job_for(rows * 1e-30, 3)), centre(rows * 1e-30));
  expect_components(run(with(job_for(rows.array() + 2, 3), R"({"loss": {"center": false}})")),
                    rows.array() + 2);
}

TEST(Pca, AWeightCountsAsCopies) {
  for (const Index width : {6, 200}) {
    const Batch rows = decaying(50, width, 1);
    Batch copies(60, width);
    copies << rows, rows.topRows(10);
    Batch weighted(50, width + 1);
    weighted << Vector::Ones(50), rows;
    weighted.col(0).head(10).fill(2);
    const Json by_weight = run(with(job_for(weighted, 2), R"({"data": {"weights": 0}})"));
    EXPECT_LT(gap(numbers(by_weight["estimate"]), numbers(run(job_for(copies, 2))["estimate"])),
              1e-7);
  }
}

TEST(Pca, DegenerateDataGetAMessageAndNeverNan) {
  EXPECT_THAT(refusal(job_for(Batch::Constant(9, 4, 0.1), 2)), HasSubstr("every row the same"));
  EXPECT_THAT(refusal(job_for(normal_rows(9, 4, 0), 5)), HasSubstr("rank 5 exceeds"));
  EXPECT_THAT(refusal(job_for(normal_rows(3, 9, 0), 4)),
              HasSubstr("rank 4 exceeds the number of rows, 3"));
  const Batch flat = normal_rows(100, 2, 0) * normal_rows(2, 9, 1);
  const Json result = run(job_for(flat, 4));
  EXPECT_EQ(result["status"], "converged");
  EXPECT_THAT(result["warnings"].dump(), HasSubstr("vary in only 2 directions"));
  expect_components(run(job_for(normal_rows(50, 3, 0), 3)), centre(normal_rows(50, 3, 0)));
}

TEST(Pca, ScoresAreCentredWithTheEigenvaluesAsVariancesUnderMpi) {
  const Batch rows = decaying(300, 8, 1).array() + 5;
  const Json result = cli_run(job_for(rows, 2), 3, "--out saved").result();
  expect_components(result, centre(rows));
  const auto table = parse_csv(cli("predict saved p.npy").out);
  ASSERT_EQ(table.size(), 301);
  Vector squares = Vector::Zero(2);
  for (Index i = 0; i < 600; ++i)
    squares[i % 2] += std::pow(std::stod(table[1 + i / 2][i % 2]), 2) / 299;
  EXPECT_LT(gap(squares, numbers(result["metrics"]["eigenvalues"])), 1e-12);
}

TEST(Pca, DigitsMatchTheReference) {
  SKIP_WITHOUT_REFERENCE_DATA();
  Json job = {{"manifold", {{"rank", 10}}},
              {"loss", "pca"},
              {"shards", 4},
              {"data", {{"path", reference_file("digits.csv.gz").string()}, {"id", 64}}}};
  const Json result = run(job);
  const Json reference = expected("digits");
  EXPECT_LT(gap(numbers(result["metrics"]["eigenvalues"]), numbers(reference["eigenvalues"])),
            1e-9);
  EXPECT_NEAR(result["metrics"]["explained_variance"], reference["explained_ratio_sum_10"], 1e-12);
  const Vector flat = numbers(result["estimate"]);
  const Batch components = mf::BatchView(flat.data(), 64, 10).transpose();
  EXPECT_LT(gap(mf::view(components.data(), 640), numbers(reference["components"])), 1e-8);
}

}  // namespace test::pca
