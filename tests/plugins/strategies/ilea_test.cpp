#include <Eigen/Cholesky>
#include <numeric>

#include "support/support.hpp"

namespace test::ilea {

Batch directions(Index rows, Index width, double kappa, uint64_t seed = 0) {
  return generated({{"name", "von_mises_fisher"}, {"rows", rows}, {"dim", width}, {"kappa", kappa}},
                   seed);
}

Json mean_job(const Json& path, const Json& strategy, Index shards) {
  return {{"manifold", "sphere"},
          {"loss", "frechet"},
          {"strategy", strategy},
          {"data", {{"path", path}}},
          {"shards", shards}};
}

const Json plain = {{"name", "ilea"}, {"update", "plain"}};

// The mean gradient of d^2 / 2 at x and its Hessian, from the textbook formulas. The Hessian is
// given the eigenvalue 1 along x, so that it can be inverted.
struct Derivatives {
  Derivatives(const Batch& points, const Vector& x) {
    const Index width = x.size();
    const auto count = static_cast<double>(points.rows());
    Vector cosines = points * x;
    Vector angles = cosines.array().acos();
    Batch headings = (points - cosines * x.transpose()).rowwise().normalized();
    const Vector sideways = angles.array() / angles.array().tan();
    gradient = -headings.transpose() * angles / count;
    if (width > 10) {  // The least eigenvalue is at least this, which bounds the distance left.
      hessian = sideways.mean() * Batch::Identity(width, width);
      return;
    }
    const Batch weighted = (1 - sideways.array()).matrix().asDiagonal() * headings;
    hessian = weighted.transpose() * headings / count;
    hessian += sideways.mean() * Batch::Identity(width, width);
    hessian += (1 - sideways.mean()) * x * x.transpose();
  }

  Vector gradient;
  Batch hessian;
};

double distance_from_optimum(const Batch& points, const Json& result) {
  const Derivatives at(points, numbers(result["estimate"]));
  return at.hessian.llt().solve(at.gradient).norm();
}

Batch sorted_by_distance(const Batch& points) {
  const Vector cosines = points * points.colwise().sum().transpose();
  std::vector<Index> order(points.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index row) { return -cosines[row]; });
  return points(order, Eigen::all);
}

void expect_optimum_in_few_rounds(const Batch& points, const Json& job) {
  const Json ours = run(job);
  const Json ordinary = run(with(job, R"({"strategy": "allreduce"})"));
  EXPECT_EQ(ours["status"], "converged") << job;
  EXPECT_LT(distance_from_optimum(points, ours), 1e-9) << job;
  EXPECT_LE(ours["rounds"].get<int>(), ordinary["rounds"].get<int>() + 2) << job;
}

TEST(Ilea, ThePapersExperimentGivesThePooledMeansOnAnyNumberOfShards) {
  const Batch points = directions(1'000'000, 100, 2);
  Vector sum = Vector::Zero(100);
  for (Index i = 0; i < points.size(); ++i) sum.data()[i % 100] += points.data()[i];
  write_npy("points.npy", points);
  const Vector one_shard = numbers(run(mean_job("points.npy", "ilea", 1))["estimate"]);
  for (const Index shards : {1, 2, 4, 6, 8, 10}) {
    const Json job = mean_job("points.npy", "ilea", shards);
    const Json extrinsic =
        run(with(job, R"({"loss": {"name": "frechet", "distance": "extrinsic"}})"));
    EXPECT_LT((numbers(extrinsic["estimate"]) - sum.normalized()).norm(), 1e-9);
    EXPECT_LT((numbers(run(job)["estimate"]) - one_shard).norm(), 1e-9);
  }
}

TEST(Ilea, ReachesThePooledOptimumOnSortedAndTinyShards) {
  const Batch points = directions(100'000, 100, 2);
  write_npy("shuffled.npy", points);
  write_npy("sorted.npy", sorted_by_distance(points));
  Vector first;
  for (const char* file : {"shuffled.npy", "sorted.npy"}) {
    for (const Index shards : {4, 100, 1000}) {
      const Json job = mean_job(file, "ilea", shards);
      const Json ours = run(job);
      if (first.size() == 0) {
        EXPECT_LT(distance_from_optimum(points, ours), 1e-9);
        first = numbers(ours["estimate"]);
      }
      EXPECT_LT((numbers(ours["estimate"]) - first).norm(), 1e-9) << job;
      EXPECT_LE(ours["rounds"], run(with(job, R"({"strategy": "allreduce"})"))["rounds"]) << job;
    }
  }
}

TEST(Ilea, ReachesThePooledOptimumOnUnequalShards) {
  const Batch points = sorted_by_distance(directions(5000, 6, 3));
  const Json files = {
      write_npy("a.npy", points.topRows(1)), write_npy("b.npy", points.middleRows(1, 9)),
      write_npy("c.npy", points.middleRows(10, 4700)), write_npy("d.npy", points.bottomRows(290))};
  expect_optimum_in_few_rounds(points, with(mean_job(files, "ilea", 4), R"({"shards": null})"));
}

TEST(Ilea, NeverTakesManyMoreRoundsThanAllreduceOnStretchedData) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const Index width = 3 + static_cast<Index>(seed % 6);
    Batch points = normal_rows(600, width, seed);
    points.col(0).array() += 0.7 + 0.3 * static_cast<double>(seed % 5);
    points.rightCols(width / 2) *= 0.2;
    points.rowwise().normalize();
    if (seed % 2 == 1) points = sorted_by_distance(points);
    const Json job = mean_job(write_npy("p.npy", points), "ilea", Index{1} << (seed % 8));
    expect_optimum_in_few_rounds(points, with(job, R"({"further_starts": false})"));
  }
}

TEST(Ilea, TakesFarFewerRoundsThanAllreduceWhenIllConditioned) {
  constexpr Index features = 20;
  Batch rows = normal_rows(20'000, features + 1, 5);
  for (Index j = 0; j < features; ++j) rows.col(j) /= static_cast<double>((j + 1) * (j + 1));
  rows.col(features) = rows.rowwise().sum().eval();
  const Batch x = rows.leftCols(features);
  const Vector exact = (x.transpose() * x).llt().solve(x.transpose() * rows.col(features));

  const Json job = {
      {"loss", "least_squares"}, {"data", {{"path", write_npy("r.npy", rows)}}}, {"shards", 4}};
  const Json ours = run(job);
  const Json ordinary = run(with(job, R"({"strategy": "allreduce"})"));
  EXPECT_LT((numbers(ours["estimate"]) - exact).norm(), 1e-8);
  EXPECT_LT(4 * ours["rounds"].get<int>(), ordinary["rounds"].get<int>());
}

// Near the optimum, shard j turns the error e into (I - H_j^-1 H) e, and so the gradient g into
// (I - H H_j^-1) g.
TEST(PlainIlea, ContractsAsTheGapBetweenLocalAndPooledHessiansPredicts) {
  constexpr Index shards = 8;
  const Batch points = directions(4000, 8, 3);
  const Json job =
      with(mean_job(write_npy("p.npy", points), plain, shards), R"({"further_starts": false})");
  const Json result = run(job);
  ASSERT_EQ(result["status"], "converged");
  EXPECT_LT(distance_from_optimum(points, result), 1e-9);

  const Vector optimum = numbers(result["estimate"]);
  const Batch pooled = Derivatives(points, optimum).hessian;
  Vector gradient = 2 * Derivatives(points, points.colwise().sum().normalized()).gradient;
  for (Index round = 0; round < 4; ++round) {
    const double measured = result["history"][1 + round]["gradient_norm"];
    EXPECT_NEAR(measured / gradient.norm(), 1, 0.35) << round;
    const Batch local = Derivatives(points.middleRows(round * 500, 500), optimum).hessian;
    gradient -= pooled * local.llt().solve(gradient);
  }
}

TEST(PlainIlea, SaysThatItDivergedOnSortedShardsAndKeepsTheBestPoint) {
  const Batch points = sorted_by_distance(directions(20'000, 100, 2));
  const Json result = run(mean_job(write_npy("p.npy", points), plain, 4));
  EXPECT_EQ(result["status"], "diverged");
  EXPECT_THAT(result["message"], HasSubstr("default update"));
  for (const Json& round : result["history"]) {
    EXPECT_GE(round.value("loss", mf::infinity), result["loss"].get<double>() - 1e-12);
  }
}

TEST(Allreduce, EverySolverReachesTheOptimum) {
  Batch points = normal_rows(2000, 6, 1);
  points.col(0).array() += 1;
  points.rightCols(3) *= 0.3;
  points.rowwise().normalize();
  write_npy("p.npy", points);
  for (const char* solver : {"lbfgs", "cg", "trust_region", "descent"}) {
    const Json job = mean_job("p.npy", {{"name", "allreduce"}, {"solver", solver}}, 3);
    const Json result = run(with(job, R"({"start": [0, 0.6, 0, 0.8, 0, 0]})"));
    EXPECT_EQ(result["status"], "converged") << solver;
    EXPECT_LT(distance_from_optimum(points, result), 1e-9) << solver;
  }
}

TEST(Allreduce, BadlyScaledColumnsEndAtTheOptimumOrSayThatTheyDidNot) {
  for (const double scale : {1e3, 1e6, 1e9, 1e12}) {
    Batch rows = normal_rows(200, 3, 2);
    rows.col(2) += rows.col(0) + rows.col(1);
    const Batch x = rows.leftCols(2);
    const Vector exact = (x.transpose() * x).llt().solve(x.transpose() * rows.col(2));
    rows.col(0) *= scale;
    for (const char* solver : {"lbfgs", "cg", "trust_region", "descent"}) {
      const Json result = run({{"loss", "least_squares"},
                               {"strategy", {{"name", "allreduce"}, {"solver", solver}}},
                               {"data", {{"path", write_npy("r.npy", rows)}}},
                               {"start", {0, 0}}});
      const bool arrived = std::abs(result["estimate"][1].get<double>() - exact[1]) < 1e-3;
      EXPECT_TRUE(arrived || result["status"] != "converged") << scale << solver;
      EXPECT_TRUE(arrived || scale > 1e6 || solver != std::string("lbfgs")) << scale;
    }
  }
}

TEST(Naive, AveragesTheLocalOptimaByWeightInOneRound) {
  // The shards' means lie at 10 and 70 degrees on the equator, with weights 3 and 1.
  write_text("p.csv", "0,0,1.5\n0,20,1.5\n10,70,0.5\n-10,70,0.5\n");
  const Json result =
      run(json(R"({"manifold": {"name": "sphere", "layout": "latlon"}, "loss": "frechet",
      "strategy": "naive", "data": {"path": "p.csv", "weights": 2}, "shards": 2})"));
  EXPECT_EQ(result["status"], "completed");
  EXPECT_EQ(result["rounds"], 1);
  EXPECT_LT(gap(numbers(result["estimate"]), Vector{{0, 25}}), 1e-7);
}

}  // namespace test::ilea
