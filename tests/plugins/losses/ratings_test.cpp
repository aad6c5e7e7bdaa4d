#include <fmt/format.h>

#include <map>
#include <set>

#include "manifork/decompositions.hpp"
#include "support/support.hpp"

namespace test::ratings {

using mf::Matrix;

Json job_for(const std::string& file, Index rank, std::string_view options = "{}") {
  Json job = {{"manifold", {{"rank", rank}}}, {"loss", json(options)}, {"data", {{"path", file}}}};
  job["loss"]["name"] = "matrix_completion";
  return job;
}

Json synthetic_job(std::string_view generator, std::string_view changes = "{}") {
  Json job = json(R"({"manifold": {"rank": 3}, "loss": {"name": "matrix_completion"},
      "data": {"generate": {"name": "ratings", "rows": 40000, "users": 600, "items": 300, "rank": 3}},
      "test": {"generate": {"rows": 8000}}})");
  job["data"]["generate"].update(json(generator));
  return with(job, changes);
}

// The result's model, for the arrays that no other output shows.
Matrix saved_items(const std::string& folder) {
  const auto table = parse_csv(read_text(folder + "/items.csv"));
  Matrix items(table.size() - 1, table[0].size() - 1);
  for (Index i = 0; i < items.size(); ++i) {
    items.data()[i] = std::stod(table[1 + i / items.cols()][1 + i % items.cols()]);
  }
  return items;
}

Vector solve(const Matrix& a, const Vector& b) {
  const Matrix inverse = mf::invert_lower(*mf::cholesky(a));
  return inverse.transpose() * (inverse * b);
}

// A small matrix with about 60% of its entries rated.
struct Dense {
  Matrix values = normal_rows(9, 14, 1);  // Items by users.
  Matrix rated = (normal_rows(9, 14, 2).array() > -0.3).cast<double>();
  std::string file = write();

  std::string write() const {
    std::string text;
    for (Index i = 0; i < values.size(); ++i) {
      if (rated.data()[i] != 0) text += fmt::format("{},{},{}\n", i % 14, i / 14, values.data()[i]);
    }
    return write_text("r.csv", text);
  }

  // Equation (3), over every entry of the matrix, divided by the number of ratings.
  double paper_loss(const Matrix& u, double lambda) const {
    double total = 0;
    for (Index user = 0; user < values.cols(); ++user) {
      const Vector c2 = (rated.col(user).array() + lambda * lambda * (1 - rated.col(user).array()));
      const Vector x = values.col(user).cwiseProduct(rated.col(user));
      const Vector w = solve(u.transpose() * c2.asDiagonal() * u, u.transpose() * x);
      total += c2.dot((u * w - x).cwiseAbs2()) / 2;
    }
    return total / rated.sum();
  }

  // Items hold (v, b).
  double ridge_loss(const Matrix& items, double lambda) const {
    const double mean = values.cwiseProduct(rated).sum() / rated.sum();
    const Index rank = items.cols() - 1;
    const auto penalty = [&](double count) {
      Vector diagonal = Vector::Constant(rank + 1, lambda * (1 + count / 120));
      diagonal[rank] = 5;
      return diagonal;
    };
    Matrix z = items;
    z.col(rank).setOnes();
    double total = 0;
    for (Index user = 0; user < values.cols(); ++user) {
      const Vector y = (values.col(user) - items.col(rank)).array() - mean;
      const Vector ridge = penalty(rated.col(user).sum());
      const Matrix seen = rated.col(user).asDiagonal() * z;
      const Vector u =
          solve(seen.transpose() * seen + Matrix(ridge.asDiagonal()), seen.transpose() * y);
      total += rated.col(user).dot((z * u - y).cwiseAbs2()) + ridge.dot(u.cwiseAbs2());
    }
    for (Index i = 0; i < items.rows(); ++i)
      total += penalty(rated.row(i).sum()).dot(items.row(i).cwiseAbs2());
    return total / 2 / rated.sum();
  }
};

template <class Loss>
Matrix difference_gradient(const Matrix& at, Loss loss) {
  Matrix gradient(at.rows(), at.cols());
  for (Index i = 0; i < at.size(); ++i) {
    Matrix step = Matrix::Zero(at.rows(), at.cols());
    step.data()[i] = 1e-5;
    gradient.data()[i] = (loss(at + step) - loss(at - step)) / 2e-5;
  }
  return gradient;
}

TEST(MatrixCompletion, ThePapersLossAndGradientMatchADenseEvaluation) {
  const Dense dense;
  for (const double lambda : {0.1, 0.7, 1.0}) {
    Json job = job_for(dense.file, 2, R"({"penalty": "unobserved", "biases": false})");
    job["loss"]["lambda"] = lambda;
    const Json result = run(with(job, R"({"shards": 3, "stop": {"max_rounds": 3}})"));
    const Matrix u = mf::as_matrix(numbers(result["estimate"]), 2);
    const auto loss = [&](const Matrix& basis) { return dense.paper_loss(basis, lambda); };
    EXPECT_NEAR(result["loss"], loss(u), 1e-13);
    EXPECT_NEAR(result["gradient_norm"], difference_gradient(u, loss).norm(), 1e-8);
    EXPECT_GT(result["gradient_norm"], 1e-3);

    // A gradient of the right length that led here has the right direction too.
    const Json solved = run(with(job, R"({"stop": {"tolerance": 1e-7}})"));
    EXPECT_LT(difference_gradient(mf::as_matrix(numbers(solved["estimate"]), 2), loss).norm(),
              1e-6);
  }
}

TEST(MatrixCompletion, TheRidgeLossAndGradientMatchADenseEvaluation) {
  const Dense dense;
  for (const Index rank : {1, 3, 8}) {
    const Json job = with(job_for(dense.file, rank, R"({"lambda": 1.5})"),
                          R"({"shards": 2, "stop": {"max_rounds": 5}})");
    const Json result = cli_run(job, 0, "--out saved").result();
    const auto loss = [&](const Matrix& items) { return dense.ridge_loss(items, 1.5); };
    EXPECT_NEAR(result["loss"], loss(saved_items("saved")), 1e-13);
    EXPECT_NEAR(result["gradient_norm"], difference_gradient(saved_items("saved"), loss).norm(),
                1e-8);
  }
}

TEST(MatrixCompletion, ShardsThatSeeFewOfTheItemsGiveThePooledFit) {
  const Json job = synthetic_job(R"({"rows": 4000, "users": 200})", R"({"loss": {"lambda": 2},
      "test": {"generate": {"rows": 900}}, "stop": {"max_rounds": 12}})");
  const Json whole = run(job);
  const Json divided = run(with(job, R"({"shards": 67})"));
  EXPECT_NEAR(divided["loss"], whole["loss"], 1e-12);
  EXPECT_NEAR(divided["metrics"]["test_rmse"], whole["metrics"]["test_rmse"], 1e-10);
}

// A tight tolerance asks for doubles.
TEST(MatrixCompletion, FloatsAgreeWithDoublesAtEveryWidth) {
  for (const int rank : {2, 10, 13, 20}) {
    Json job =
        synthetic_job(R"({"rows": 210000, "users": 1500})",
                      R"({"loss": {"lambda": 3}, "stop": {"max_rounds": 8, "tolerance": 1e-3}})");
    job["manifold"]["rank"] = rank;
    const Json floats = run(job);
    const Json doubles = run(with(job, R"({"stop": {"tolerance": 1e-4}})"));
    EXPECT_NEAR(floats["loss"], doubles["loss"], 1e-6) << rank;
    EXPECT_NE(floats["loss"], doubles["loss"]);
  }
}

TEST(MatrixCompletion, DataOfExactlyThatRankAreRecoveredWithNoPenalty) {
  const char* exact = R"({"noise_sd": 0, "stars": false, "mean": 0, "bias_sd": 0})";
  for (const char* loss :
       {R"({"loss": {"lambda": 0}})", R"({"loss": {"lambda": 0, "biases": false}, "shards": 4})",
        R"({"loss": {"lambda": 0, "biases": false, "penalty": "unobserved"}})"}) {
    const Json result = run(synthetic_job(exact, loss));
    EXPECT_EQ(result["status"], "converged") << loss;
    EXPECT_LT(result["metrics"]["test_rmse"], 1e-6) << loss;
  }
}

TEST(MatrixCompletion, TheChosenLambdaNearsTheNoiseAndIgnoresTheTestRows) {
  const Json job = synthetic_job(R"({"noise_sd": 0.5, "stars": false})");
  const Json result = run(job);
  // With p parameters fitted to n ratings, the least error to expect is about sd sqrt(1 + p / n).
  EXPECT_LT(result["metrics"]["test_rmse"], 0.5 * std::sqrt(1 + 2 * 3600.0 / 40000));
  EXPECT_GT(result["metrics"]["baseline_rmse"], 0.75);
  EXPECT_NEAR(result["history"].back()["test_rmse"], result["metrics"]["test_rmse"], 1e-3);
  const Json untested = run(with(job, R"({"test": null})"));
  EXPECT_EQ(untested["metrics"]["lambda"], result["metrics"]["lambda"]);
  EXPECT_EQ(untested["estimate"], result["estimate"]);
}

TEST(MatrixCompletion, WithNoLowRankSignalTheDefaultIsAsGoodAsBiasesAlone) {
  for (const char* seed : {R"({"seed": 1, "manifold": {"rank": 10}})", R"({"seed": 2})",
                           R"({"seed": 3, "shards": 5})"}) {
    const Json metrics = run(synthetic_job(R"({"signal_sd": 0})", seed))["metrics"];
    EXPECT_LT(metrics["test_rmse"].get<double>() / metrics["baseline_rmse"].get<double>(), 1.002);
  }
}

TEST(MatrixCompletion, TheFitDoesNotDependOnTheRatingsUnits) {
  const Json plain = run(synthetic_job(R"({"stars": false})"));
  const Json scaled = run(synthetic_job(
      R"({"stars": false, "mean": 5e6, "bias_sd": 400, "signal_sd": 600, "noise_sd": 800})"));
  EXPECT_NEAR(scaled["metrics"]["test_rmse"].get<double>() / 1000, plain["metrics"]["test_rmse"],
              2e-3);
}

TEST(MatrixCompletion, MovieLensBeatsTheRecommenderLibraries) {
  SKIP_WITHOUT_REFERENCE_DATA();
  std::istringstream lines(read_text(reference_file("movielens/ratings.csv")));
  std::array<std::string, 2> parts;
  Index row = -1;
  for (std::string line; std::getline(lines, line); ++row) {
    if (row < 0) parts[1] = line + "\n";
    parts[row % 5 == 4 ? 1 : 0] += line + "\n";
  }
  Json job = job_for(write_text("train.csv", parts[0]), 10, R"({"range": [0.5, 5]})");
  job["test"]["path"] = write_text("test.csv", parts[1]);
  for (const int shards : {1, 4, 16}) {
    job["shards"] = shards;
    const Json metrics = run(job)["metrics"];
    EXPECT_LE(metrics["test_rmse"], 0.845) << shards;
    EXPECT_EQ(metrics["cold_rows"], expected("movielens")["cold_test_rows"]);
    EXPECT_NEAR(metrics["baseline_rmse"], expected("movielens")["baseline_only"], 0.01);
  }
}

TEST(MatrixCompletion, IdsAreOpaqueTextAndUnknownOnesAreFlagged) {
  write_text("r.csv",
             "007,\"film, the\",1\n007,0,2\n007,NA,4\n7,\"film, the\",2\n7,0,4\n"
             "9007199254740993,\"film, the\",3\n9007199254740993,0,6\n9007199254740993,NA,12\n");
  ASSERT_EQ(
      cli_run(job_for("r.csv", 1, R"({"lambda": 0, "biases": false})"), 0, "--out saved").status,
      0);
  const auto table = parse_csv(
      cli("predict saved " + write_text("q.csv", "7,NA\nnobody,0\n9007199254740992,0\n")).out);
  ASSERT_EQ(table.size(), 4);
  EXPECT_THAT(table[0],
              testing::ElementsAre("user", "item", "prediction", "unknown_user", "unknown_item"));
  EXPECT_NEAR(std::stod(table[1][2]), 8, 1e-6);
  EXPECT_THAT(table[2], testing::ElementsAre("nobody", "0", "0", "1", "0"));
  EXPECT_EQ(table[3][3], "1");
}

TEST(MatrixCompletion, ImpossibleRequestsGetAClearMessage) {
  write_text("r.csv", "a,x,4\na,y,2\nb,x,2\nc,y,5\n");
  EXPECT_THAT(refusal(job_for("r.csv", 5)), HasSubstr("rank 5 exceeds min(3, 2)"));
  EXPECT_THAT(refusal(job_for("r.csv", 1, R"({"range": [5, 1]})")),
              HasSubstr("expected low < high"));
  EXPECT_THAT(refusal(with(job_for("r.csv", 1), R"({"manifold": "sphere"})")),
              HasSubstr("works on grassmann"));
  EXPECT_THAT(refusal(with(job_for(write_text("c.csv", "a,x,0.1\na,y,0.1\nb,x,0.1\n"), 1),
                           R"({"shards": 2})")),
              HasSubstr("variance"));
  EXPECT_THAT(refusal(job_for(write_text("t.csv", "a,1\nb,2\n"), 1)),
              HasSubstr("expected 3 columns, found 2"));
  EXPECT_THAT(refusal(job_for(write_text("o.csv", "rating,userId,movieId\n4,1,1\n3,2,1\n"), 1)),
              HasSubstr("expected ratings in the third column, found 'movieid'"));
  // As many factors as there can be, and most users with a single rating.
  for (const char* options : {"{}", R"({"lambda": 0})"}) {
    const Json result = run(job_for("r.csv", 2, options));
    EXPECT_TRUE(numbers(result["estimate"]).allFinite());
    EXPECT_EQ(result["status"], "converged") << options;
  }
}

TEST(MatrixCompletion, EveryFileLayoutGivesTheSameFitOnAnyRanks) {
  Batch rows = generated(json(R"({"name": "ratings", "rows": 3000, "users": 90, "items": 60})"));
  rows.col(2).array() -= 3;  // Zero and negative values are ratings too.
  std::string table = "userId,movieId,rating,timestamp\n";
  std::string market = "%%MatrixMarket matrix coordinate real general\n% a note\n90 60 3000\n";
  std::string colons;
  std::map<double, std::string> movies;
  for (const auto row : rows.rowwise()) {
    table += fmt::format("{},{},{},99\n", row[0], row[1], row[2]);
    market += fmt::format("{} {} {}\n", row[0], row[1], row[2]);
    colons += fmt::format("{}::{}::{}::99\n", row[0], row[1], row[2]);
    movies[row[1]] += fmt::format("{},{},2005-09-06\r\n", row[0], row[2]);
  }
  std::string prize;
  for (const auto& [movie, lines] : movies) prize += fmt::format("{}:\r\n{}", movie, lines);

  const auto job = [](const std::string& file) {
    return with(job_for(file, 2), R"({"shards": 4})");
  };
  const Json wanted = run(job(write_npy("r.npy", rows)));
  for (const std::string& text : {table, market, colons, prize}) {
    for (const int ranks : {0, 3}) {
      const Json result = cli_run(job(write_text("r.txt", text)), ranks).result();
      EXPECT_EQ(result["rows"], 3000);
      EXPECT_EQ(result["rounds"], wanted["rounds"]);
      EXPECT_NEAR(result["loss"], wanted["loss"], 1e-9) << text.substr(0, 20);
    }
  }
  EXPECT_THAT(refusal(job(write_text("cut.mtx", market.substr(0, market.rfind('\n', 9000) + 1)))),
              HasSubstr("expected the 3000 rows"));
  EXPECT_THAT(refusal(job(write_text("bad.txt", "1:\n5,3,d\n6,x,d\n"))),
              HasSubstr("bad.txt: line 3: expected a rating"));
}

TEST(MatrixCompletion, RepeatedPairsAreAveragedAndCounted) {
  const std::string rest = "a,y,2\nb,x,2\nb,y,1\nc,y,5\n";
  const char* options = R"({"lambda": 1, "range": [-9, 9]})";
  const Json once = run(job_for(write_text("r.csv", "a,x,4\n" + rest), 1, options));
  const Json thrice =
      run(job_for(write_text("r.csv", "a,x,1\n" + rest + "a,x,5\na,x,6\n"), 1, options));
  EXPECT_NEAR(thrice["metrics"]["train_rmse"], once["metrics"]["train_rmse"], 1e-12);
  EXPECT_THAT(thrice["warnings"].dump(), HasSubstr("averaged: 1 of them"));
}

class SavedRatings : public testing::Test {
 protected:
  void SetUp() override {
    write_npy("train.npy", rows.topRows(5000));
    write_npy("test.npy", rows.bottomRows(500));
    job["test"]["path"] = "test.npy";
    job["shards"] = 3;
    result = cli_run(job, 2, "--out saved").result();
  }

  static std::vector<std::vector<std::string>> predict(const std::string& arguments) {
    return parse_csv(cli("predict saved " + arguments).out);
  }

  Batch rows = generated(json(
      R"({"name": "ratings", "rows": 5500, "users": 150, "items": 80, "rank": 2, "signal_sd": 1})"));
  Json job = job_for("train.npy", 2, R"({"lambda": 2, "range": [1, 5]})");
  Json result;
};

TEST_F(SavedRatings, PredictedPairsHaveTheReportedErrors) {
  const auto table = predict("test.npy");
  ASSERT_EQ(table.size(), 501);
  Vector errors(500);
  for (Index i = 0; i < 500; ++i) errors[i] = std::stod(table[1 + i][2]) - rows(5000 + i, 2);
  EXPECT_NEAR(errors.norm() / std::sqrt(500), result["metrics"]["test_rmse"], 1e-12);
  EXPECT_NEAR(errors.cwiseAbs().mean(), result["metrics"]["test_mae"], 1e-12);
}

TEST_F(SavedRatings, TopItemsAreTheBestUnseenAndANewUserGetsThoseOfTheirTwin) {
  std::string twin;
  std::set<std::string> seen;
  for (const auto row : rows.topRows(5000).rowwise()) {
    if (row[0] != 77) continue;
    twin += fmt::format("twin,{},{}\n", row[1], row[2]);
    seen.insert(fmt::format("{}", row[1]));
  }
  std::string pairs;
  for (int item = 1; item <= 80; ++item) pairs += fmt::format("77,{}\n", item);
  std::vector<double> unseen;
  for (const auto& row : predict(write_text("pairs.csv", pairs))) {
    if (row[0] == "77" && !seen.contains(row[1])) unseen.push_back(std::stod(row[2]));
  }
  std::sort(unseen.rbegin(), unseen.rend());

  const auto all = predict("--top 3");
  const auto own = predict("--top 3 --given " + write_text("twin.csv", twin));
  const auto first = std::ranges::find(all, "77", [](const auto& row) { return row[0]; });
  ASSERT_EQ(own.size(), 4);
  for (int place = 0; place < 3; ++place) {
    EXPECT_FALSE(seen.contains(first[place][1]));
    EXPECT_NEAR(std::stod(first[place][2]), unseen[place], 1e-12);
    EXPECT_EQ(own[1 + place][1], first[place][1]);
  }
}

TEST_F(SavedRatings, AWarmStartMatchesItemsByIdAndSavesRounds) {
  // A new item with the lowest id moves every other one's code.
  Batch more(5001, 3);
  more << rows.topRows(5000), 1, 0, 4;
  write_npy("train.npy", more);
  const Json warm = run(with(job, R"({"start": "saved"})"));
  const auto evaluations = [](const Json& run) {
    return std::count_if(run["history"].begin(), run["history"].end(),
                         [](const Json& round) { return round.contains("loss"); });
  };
  EXPECT_LE(evaluations(warm), 2);
  EXPECT_GE(evaluations(result), 5);
  EXPECT_NEAR(warm["metrics"]["test_rmse"], result["metrics"]["test_rmse"], 3e-3);
}

}  // namespace test::ratings
