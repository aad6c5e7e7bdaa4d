// Medians and Huber centres, groups, and further starts.
#include <fmt/format.h>

#include <numbers>

#include "support/support.hpp"

namespace test::robust {

const std::vector<Json> strategies = {"ilea",
                                      "allreduce",
                                      {{"name", "allreduce"}, {"solver", "cg"}},
                                      {{"name", "allreduce"}, {"solver", "descent"}},
                                      {{"name", "allreduce"}, {"solver", "trust_region"}}};

Json centre_job(const Json& space, const Json& loss, const std::string& file) {
  return {{"manifold", space}, {"loss", loss}, {"data", {{"path", file}}}, {"shards", 3}};
}

TEST(Median, IsTheDataPointThatHoldsMostOfTheWeight) {
  write_text("p.csv",
             "0,0,1,3\n0.479425538604203,0,0.8775825618903728,1\n0,0.7833269096274834,0."
             "6216099682706644,1\n");
  for (const Json& strategy : strategies) {
    Json job = with(centre_job("sphere", "median", "p.csv"), R"({"data": {"weights": 3}})");
    job["strategy"] = strategy;
    const Json result = run(job);
    EXPECT_EQ(result["status"], "converged") << strategy;
    EXPECT_LT(gap(numbers(result["estimate"]), Vector{{0, 0, 1}}), 1e-12) << strategy;
    EXPECT_NEAR(result["loss"], 0.28, 1e-12);
    EXPECT_LE(result["rounds"], 25) << strategy;
  }
}

// With all angles below 120 degrees the sides subtend 120 degrees at the median; else it is a
// corner.
TEST(Median, OfATriangleIsFermatsPointFromAnyStart) {
  for (const double height : {3.0, 0.58, 0.577, 0.2}) {
    write_text("p.csv", fmt::format("-1,0\n1,0\n0,{}\n", height));
    const Vector fermat{{0, std::min(height, 1 / std::sqrt(3.0))}};
    for (const char* start : {"{}", R"({"start": [1, 0]})", R"({"start": [1.000000001, 1e-9]})",
                              R"({"start": [40, -7]})"}) {
      const Json result = run(with(centre_job("euclidean", "median", "p.csv"), start));
      EXPECT_EQ(result["status"], "converged") << height << start;
      EXPECT_LT(gap(numbers(result["estimate"]), fermat), 1e-8) << height << start;
    }
  }
}

TEST(Median, OnALineIsTheMiddleValueAtAnyScale) {
  for (const Index rows : {1, 3, 101, 100'001}) {
    for (const double scale : {1e-12, 1.0, 1e9}) {
      Batch values = scale * normal_rows(rows, 1, rows).array().exp();
      const Json result = run(centre_job("euclidean", "median", write_npy("p.npy", values)));
      std::sort(values.data(), values.data() + rows);
      EXPECT_EQ(result["status"], "converged") << rows << " " << scale;
      EXPECT_NEAR(result["estimate"][0].get<double>() / scale, values(rows / 2, 0) / scale, 1e-9)
          << rows;
    }
  }
}

TEST(Huber, SolvesItsEstimatingEquationAndSpansMeanAndMedian) {
  write_text("p.csv", "0\n0.5\n1\n100\n");
  const auto centre = [](double delta) {
    return run(centre_job("euclidean", {{"name", "huber"}, {"delta", delta}}, "p.csv"));
  };
  // 3 x - 1.5 = delta while the first three lie within delta.
  EXPECT_NEAR(centre(1.2)["estimate"][0], 0.9, 1e-9);
  EXPECT_NEAR(centre(1.2)["loss"], ((0.81 + 0.16 + 0.01) / 2 + 1.2 * (99.1 - 0.6)) / 4, 1e-9);
  EXPECT_NEAR(centre(1e9)["estimate"][0], 25.375, 1e-9);
  write_text("p.csv", "0\n0.5\n100\n");
  EXPECT_NEAR(centre(1e-7)["estimate"][0], 0.5, 1e-9);
}

struct Space {
  Json manifold;
  Json generator;
};

const std::vector<Space> spaces = {
    {"sphere", json(R"({"name": "von_mises_fisher", "dim": 4, "kappa": 30})")},
    {"spd", json(R"({"name": "spd_normal"})")},
    {json(R"({"name": "spd", "metric": "bures"})"), json(R"({"name": "spd_normal"})")},
    {"rotations", json(R"({"name": "rotations_normal"})")},
    {"hyperbolic", json(R"({"name": "hyperbolic_normal"})")},
    {json(R"({"name": "kendall", "dim": 2})"), json(R"({"name": "kendall_normal", "dim": 2})")},
    {json(R"({"name": "grassmann", "rank": 2})"), json(R"({"name": "grassmann_normal"})")},
    {json(R"({"name": "stiefel", "rank": 2})"), json(R"({"name": "stiefel_normal", "rank": 2})")}};

// Away from the rows, the unit vectors towards them cancel at the median.
TEST(Median, OnEveryManifoldBalancesItsRowsOrSitsOnTheHeavyOne) {
  for (const Space& space : spaces) {
    Batch rows = generated(with(space.generator, R"({"rows": 40})"));
    const mf::Manifold geometry = manifold(space.manifold, mf::Shape(rows.cols()));
    const auto estimate = [&](const Json& loss) {
      const Json result = run(centre_job(space.manifold, loss, write_npy("p.npy", rows)));
      EXPECT_EQ(result["status"], "converged") << space.manifold << loss;
      return geometry.read(numbers(result["estimate"]));
    };
    for (const double delta : {0.0, 0.15}) {
      const Vector centre =
          estimate(delta > 0 ? Json{{"name", "huber"}, {"delta", delta}} : Json("median"));
      Vector pull = Vector::Zero(geometry.size());
      for (Index i = 0; i < rows.rows(); ++i) {
        const Vector tangent = geometry.log(centre, geometry.read(rows.row(i)));
        pull += tangent / std::max(geometry.norm(centre, tangent), delta) / 40;
      }
      EXPECT_LT(geometry.norm(centre, pull), 1e-7) << space.manifold << delta;
    }
    for (Index i = 1; i < 21; ++i) rows.row(i) = rows.row(0);
    EXPECT_LT(geometry.distance(estimate("median"), geometry.read(rows.row(0))), 1e-11)
        << space.manifold;
  }
}

TEST(Median, RegionsCoverTheTrueCentre) {
  int covered = 0;
  constexpr int trials = 300;
  Json job = json(R"({"manifold": "sphere", "loss": "median", "shards": 4, "uncertainty": {},
      "data": {"generate": {"name": "von_mises_fisher", "rows": 400, "kappa": 20, "mean": [0, 0, 1]}}})");
  for (int seed = 0; seed < trials; ++seed) {
    job["seed"] = seed;
    const Json result = run(job, 1);
    covered +=
        std::acos(result["estimate"][2].get<double>()) <= result["uncertainty"]["radius"] ? 1 : 0;
  }
  EXPECT_NEAR(covered, 0.95 * trials, 0.035 * trials);
}

TEST(NaiveMedian, SurvivesAThirdOfTheShardsBeingCorrupt) {
  Batch rows = generated(
      json(R"({"name": "von_mises_fisher", "rows": 9000, "kappa": 50, "mean": [0, 0, 1]})"));
  rows.topRows(3000) = generated(
      json(R"({"name": "von_mises_fisher", "rows": 3000, "kappa": 50, "mean": [1, 0, -1]})"));
  const Json job = with(centre_job("sphere", "frechet", write_npy("p.npy", rows)),
                        R"({"shards": 9, "strategy": {"name": "naive"}})");
  const Json resistant = run(with(job, R"({"strategy": {"combine": "median"}})"));
  EXPECT_EQ(resistant["rounds"], 1);
  EXPECT_LT(std::acos(resistant["estimate"][2].get<double>()), 0.02);
  EXPECT_GT(std::acos(run(job)["estimate"][2].get<double>()), 0.5);
}

// On a circle the mean's candidates are the arithmetic means of the n ways to unroll the points.
TEST(FurtherStarts, FindTheBestOfSeveralMinimaAndWarn) {
  constexpr double turn = 2 * std::numbers::pi;
  int rivalled = 0;
  int warned = 0;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Vector angles = turn * mf::Random(seed).uniform(7);
    std::sort(angles.begin(), angles.end());
    Batch rows(7, 2);
    rows << angles.array().cos(), angles.array().sin();
    double least = mf::infinity;
    int minima = 0;
    for (Index i = 0; i < 7; angles[i++] += turn) {
      minima += (angles.array() - angles.mean()).abs().maxCoeff() < turn / 2 ? 1 : 0;
      least = std::min(least, (angles.array() - angles.mean()).square().mean());
    }
    const Json result =
        run(with(centre_job("sphere", "frechet", write_npy("p.npy", rows)), R"({"shards": 1})"));
    EXPECT_NEAR(result["loss"], least, 1e-12) << seed;
    const bool warns = result["warnings"].dump().find("local minima") != std::string::npos;
    EXPECT_TRUE(minima > 1 || !warns) << seed;
    rivalled += minima > 1 ? 1 : 0;
    warned += warns ? 1 : 0;
  }
  EXPECT_GE(rivalled, 10);
  EXPECT_GE(warned, 0.85 * rivalled);
}

TEST(FurtherStarts, CostNoRoundWhereThereIsOneClearMinimum) {
  for (const char* shards : {R"({"shards": 1})", R"({"shards": 100})"}) {
    const Json job = with(json(R"({"manifold": "sphere", "loss": "frechet",
        "data": {"generate": {"name": "von_mises_fisher", "rows": 50000, "dim": 100, "kappa": 2}}})"),
                          shards);
    const Json result = run(job);
    EXPECT_EQ(result["rounds"], run(with(job, R"({"further_starts": false})"))["rounds"]);
    EXPECT_EQ(result["warnings"].size(), 0);
  }
}

Json reference_job(const char* space, const char* loss, const char* file, const char* data) {
  Json job = centre_job(json(space), loss, reference_file(file).string());
  job["data"].update(json(data));
  return job;
}

TEST(Median, RealDataMatchTheReferences) {
  SKIP_WITHOUT_REFERENCE_DATA();
  const auto expect_match = [](const Json& job, const Json& reference, const char* key) {
    const Json result = run(job);
    EXPECT_EQ(result["status"], "converged");
    EXPECT_NEAR(result["loss"], reference["median"]["mean_dist"], 1e-10) << job;
    if (key != nullptr) {
      EXPECT_LT(gap(numbers(result["estimate"]), numbers(reference["median"][key])), 1e-6) << job;
    }
  };
  const char* latlon = R"({"name": "sphere", "layout": "latlon"})";
  expect_match(reference_job(latlon, "median", "airports.csv", R"({"columns": [5, 6]})"),
               expected("airports"), "latlon");
  expect_match(reference_job(latlon, "median", "cities.csv",
                             R"({"columns": [2, 3], "weights": "population"})"),
               expected("cities_weighted_by_population"), "latlon");
  expect_match(reference_job(R"({"name": "sphere", "layout": "vector"})", "median", "glove.txt",
                             R"({"id": 0})"),
               expected("glove"), "point");
  expect_match(reference_job(R"("hyperbolic")", "median", "poincare_mammals.csv", R"({"id": 0})"),
               expected("poincare_mammals"), "ball");

  const Json poses = run(reference_job(R"({"name": "rotations", "layout": "wxyz"})", "median",
                                       "tum_poses.txt", R"({"columns": [7, 4, 5, 6]})"));
  EXPECT_NEAR(
      std::abs(numbers(poses["estimate"]).dot(numbers(expected("tum_poses")["median"]["wxyz"]))), 1,
      1e-13);

  Json emg = reference_job(R"({"name": "spd", "layout": "upper"})", "median", "emg_cov.csv", "{}");
  for (int column = 3; column < 39; ++column) emg["data"]["columns"].push_back(column);
  expect_match(emg, expected("emg_cov"), nullptr);
  EXPECT_LT(gap(numbers(run(emg)["estimate"]).head(8),
                numbers(expected("emg_cov")["median"]["point"][0])),
            1e-6);

  const Json apes = run(reference_job(R"({"name": "kendall", "dim": 2})", "median", "gorilla.csv",
                                      R"({"id": "id", "group_by": "sex"})"));
  const mf::Manifold shapes = manifold(apes["job"]["manifold"], mf::Shape(16));
  for (const auto& [group, name] : {std::pair{"F", "female"}, {"M", "male"}}) {
    EXPECT_LT(
        shapes.distance(shapes.read(numbers(apes["groups"][group]["estimate"])),
                        shapes.read(numbers(expected("gorilla")[name]["median"]["preshape"]))),
        1e-8);
  }
}

TEST(FurtherStarts, FindTheShouldersBestMeanByGroupAndOnAnyShards) {
  SKIP_WITHOUT_REFERENCE_DATA();
  const char* quaternions = R"({"name": "rotations", "layout": "wxyz"})";
  const char* keys =
      R"({"columns": ["Q1", "Q2", "Q3", "Q4"], "missing": "drop", "group_by": "Joint"})";
  const Json reference = expected("drill")["by_joint"];
  for (const auto& [loss, key] : {std::pair{"frechet", "mean"}, {"median", "median"}}) {
    const Json groups = run(reference_job(quaternions, loss, "drill.csv", keys))["groups"];
    for (const auto& joint : reference.items()) {
      const Vector found = numbers(groups[joint.key()]["estimate"]);
      const Vector wanted = numbers(joint.value()[key]["wxyz"]);
      EXPECT_LT(std::min(gap(found, wanted), gap(found, -wanted)), 1e-8) << loss << joint.key();
      EXPECT_EQ(groups[joint.key()]["rows"], joint.value()["n"]);
    }
  }
  std::string shoulder;
  for (const auto& row : parse_csv(read_text(reference_file("drill.csv")))) {
    if (row[1] == "Shoulder")
      shoulder += fmt::format("{}\n", fmt::join(row.begin() + 4, row.end(), ","));
  }
  Json job = with(centre_job(json(quaternions), "frechet", write_text("s.csv", shoulder)),
                  R"({"data": {"missing": "drop"}})");
  for (const int shards : {1, 2, 3, 4, 8, 20, 60}) {
    job["shards"] = shards;
    const Json result = run(job);
    EXPECT_NEAR(result["loss"], reference["Shoulder"]["mean"]["variance"], 1e-10) << shards;
    EXPECT_THAT(result["warnings"].dump(), HasSubstr("local minima"));
  }
}

const char* const sites = "site,id,x,y\n007,a,0,0\n7,b,10,10\nNA,c,-5,0\n007,d,2,0\n7,=e,10,14\n";

TEST(Groups, EachLabelGetsItsOwnEstimateOnAnyRanks) {
  const Json job = with(centre_job("euclidean", "frechet", write_text("p.csv", sites)),
                        R"({"data": {"group_by": "site", "id": "id"}})");
  const Json wanted =
      json(R"({"7": {"estimate": [10, 12], "loss": 4, "rows": 2, "status": "converged"},
      "007": {"estimate": [1, 0], "loss": 1, "rows": 2, "status": "converged"},
      "NA": {"estimate": [-5, 0], "loss": 0, "rows": 1, "status": "converged"}})");
  for (const int ranks : {0, 2, 3}) {
    const Json result = cli_run(job, ranks).result();
    EXPECT_EQ(result["groups"], wanted) << ranks;
    EXPECT_EQ(result["rounds"], 1);
    EXPECT_NEAR(result["loss"], 2, 1e-14);
  }
  write_text("p.csv", std::string(sites) + ",f,1,1\n");
  EXPECT_THAT(refusal(job),
              HasSubstr("line 7, column 'site': expected a label, found an empty field"));
}

TEST(Groups, ShardsByAColumnAreTheSites) {
  const Json job =
      with(centre_job("euclidean", "median", write_text("p.csv", sites)),
           R"({"strategy": "naive", "shards": {"by": "site"}, "data": {"columns": ["x"]}})");
  const Json result = run(job);
  EXPECT_EQ(result["shards"], 3);
  EXPECT_NEAR(result["estimate"][0], (2 * 1 + 2 * 10 - 5) / 5.0, 1e-12);
}

TEST(Predict, GivesEachRowsIdDistanceAndTangentFromTheNearestGroup) {
  const Json job = with(centre_job("euclidean", "frechet", write_text("p.csv", sites)),
                        R"({"data": {"group_by": "site", "id": "id"}})");
  ASSERT_EQ(cli_run(job, 0, "--out saved").status, 0);
  write_text("new.csv", "y;x;id\n4;4;near\n12;9;=1+1\n");
  EXPECT_EQ(cli("predict saved new.csv").out,
            "id,group,distance,tangent_0,tangent_1\nnear,007,5,3,4\n'=1+1,7,1,-1,0\n");
  EXPECT_THAT(cli("predict saved " + write_text("wide.csv", "1,2,3\n")).err,
              HasSubstr("expected 2 columns"));
}

TEST(Predict, TangentCoordinatesHaveTheDistanceAsTheirLength) {
  for (const Space& space : spaces) {
    const Batch rows = generated(with(space.generator, R"({"rows": 9})"));
    const Json result =
        cli_run(centre_job(space.manifold, "frechet", write_npy("p.npy", rows)), 0, "--out saved")
            .result();
    const auto table = parse_csv(cli("predict saved p.npy").out);
    ASSERT_EQ(table.size(), 10) << space.manifold;
    Batch values(9, table[0].size());
    for (Index i = 0; i < values.size(); ++i)
      values.data()[i] = std::stod(table[1 + i / values.cols()][i % values.cols()]);
    const Batch tangents = values.rightCols(values.cols() - 1);
    EXPECT_NEAR(values.col(0).squaredNorm() / 9, result["loss"], 1e-12);
    EXPECT_LT(gap(tangents.rowwise().norm(), values.col(0)), 1e-10) << space.manifold;
    EXPECT_LT(tangents.colwise().mean().norm(), 1e-8) << space.manifold;
  }
}

}  // namespace test::robust
