#include <numbers>

#include "support/support.hpp"

namespace test::frechet {

Json reference_job(const std::string& file, const std::string& layout, std::string_view data) {
  Json job = {{"manifold", {{"name", "sphere"}, {"layout", layout}}},
              {"loss", "frechet"},
              {"data", json(data)},
              {"shards", 4}};
  job["data"]["path"] = reference_file(file).string();
  return job;
}

Vector unit_vector(const Json& latlon) {
  const Vector angles = numbers(latlon) * std::numbers::pi / 180;
  return Vector{{std::cos(angles[0]) * std::cos(angles[1]),
                 std::cos(angles[0]) * std::sin(angles[1]), std::sin(angles[0])}};
}

void expect_reference_means(const Json& job, const Json& reference) {
  const auto point = [&](const Json& result) {
    const bool latlon = job["manifold"]["layout"] == "latlon";
    return latlon ? unit_vector(result["estimate"]) : numbers(result["estimate"]);
  };
  const Json result = run(job);
  EXPECT_EQ(result["rows"], reference["n"]);
  EXPECT_LT(gap(point(result), numbers(reference["mean"]["point"])), 1e-9);
  EXPECT_NEAR(result["loss"], reference["mean"]["variance"], 1e-12);
  EXPECT_EQ(result["warnings"].size(), 0) << result["warnings"];
  const Json extrinsic =
      run(with(job, R"({"loss": {"name": "frechet", "distance": "extrinsic"}})"));
  EXPECT_LT(gap(point(extrinsic), numbers(reference["extrinsic_mean"])), 1e-12);
}

TEST(Frechet, RealDataMatchTheReferenceMeans) {
  SKIP_WITHOUT_REFERENCE_DATA();
  expect_reference_means(
      reference_job("airports.csv", "latlon", R"({"columns": ["latitude", "longitude"]})"),
      expected("airports"));
  expect_reference_means(reference_job("cities.csv", "latlon", R"({"columns": ["lat", "lng"]})"),
                         expected("cities"));
  expect_reference_means(reference_job("cities.csv", "latlon",
                                       R"({"columns": ["lat", "lng"], "weights": "population"})"),
                         expected("cities_weighted_by_population"));
  expect_reference_means(reference_job("glove.txt", "vector", R"({"id": 0})"), expected("glove"));
}

TEST(Frechet, AirportsByStateMatchTheReferenceMeans) {
  SKIP_WITHOUT_REFERENCE_DATA();
  const Json groups = run(
      reference_job("airports.csv", "latlon",
                    R"({"columns": ["latitude", "longitude"], "group_by": "state"})"))["groups"];
  const Json reference = expected("airports")["mean_latlon_by_state"];
  EXPECT_TRUE(groups.contains("NA"));
  for (const auto& state : reference.items()) {
    EXPECT_LT(gap(unit_vector(groups[state.key()]["estimate"]), unit_vector(state.value())), 1e-9)
        << state.key();
  }
}

TEST(Frechet, EuclideanMeanAndVarianceAreTheClosedFormsAtAnyScale) {
  for (const double offset : {0.0, 1.7e9}) {
    for (const double scale : {1e-20, 1.0, 1e12}) {
      if (scale < 1 && offset > 0) continue;
      Batch rows(3, 3);
      rows << offset - scale, 0, 1, offset + 2 * scale, 4 * scale, 2, offset + 5 * scale, 0, 1;
      const Json job = {{"manifold", "euclidean"},
                        {"loss", {{"name", "frechet"}}},
                        {"shards", 2},
                        {"data", {{"path", write_npy("p.npy", rows)}, {"weights", 2}}}};
      for (const char* change :
           {"{}", R"({"start": [3, 3]})", R"({"loss": {"distance": "extrinsic"}})",
            R"({"strategy": {"update": "plain"}})"}) {
        const Json result = run(with(job, change));
        EXPECT_EQ(result["status"], "converged") << scale << change;
        EXPECT_LT(gap(numbers(result["estimate"]), Vector{{offset + 2 * scale, 2 * scale}}),
                  1e-9 * scale + 1e-15 * offset)
            << scale << change;
        EXPECT_NEAR(result["loss"].get<double>() / scale / scale, 8.5, 1e-6) << scale << change;
      }
    }
  }
}

TEST(Frechet, AWeightCountsAsThatManyCopiesOfTheRow) {
  const Json job = json(R"({"manifold": {"name": "sphere", "layout": "latlon"}, "loss": "frechet",
                            "data": {"path": "copies.csv"}})");
  write_text("copies.csv", "10,20\n10,20\n10,20\n50,-30\n");
  write_text("weights.csv", "-80,5,0\n-70,5,0\n10,20,3\n50,-30,1\n");
  const Json weighted =
      run(with(job, R"({"data": {"path": "weights.csv", "weights": 2}, "shards": 2})"));
  EXPECT_LT(gap(numbers(weighted["estimate"]), numbers(run(job)["estimate"])), 1e-7);
}

TEST(Frechet, IdenticalPointsConvergeAtOnceEvenWithMoreShardsThanRows) {
  for (const char* text : {"0.6,0.8,0\n", "0.6,0.8,0\n0.6,0.8,0\n0.6,0.8,0\n"}) {
    const Json result = run({{"manifold", "sphere"},
                             {"loss", "frechet"},
                             {"shards", 5},
                             {"data", {{"path", write_text("p.csv", text)}}}});
    EXPECT_EQ(result["status"], "converged");
    EXPECT_LE(result["rounds"], 2);
    EXPECT_LT(result["loss"], 1e-30);
    EXPECT_LT(gap(numbers(result["estimate"]), Vector{{0.6, 0.8, 0}}), 1e-15);
  }
}

TEST(Frechet, AManifoldInCWithOnlyGeodesicsWorksUnderEveryStrategy) {
  write_text("angles.csv", "3.0\n-3.1\n2.9\n-3.0\n");
  const double mean = (3.0 - 3.1 + 2.9 - 3.0 + 4 * std::numbers::pi) / 4;
  for (const char* strategy : {"ilea", "allreduce", "naive"}) {
    const Json result = run({{"manifold", "circle"},
                             {"loss", "frechet"},
                             {"strategy", strategy},
                             {"data", {{"path", "angles.csv"}}},
                             {"shards", 2}});
    EXPECT_NEAR(result["estimate"][0], mean, 1e-9) << strategy;
  }
}

TEST(Frechet, AFarRowOfNoWeightCostsTheExtrinsicMeanNoDigits) {
  const Json result =
      run({{"manifold", "euclidean"},
           {"loss", {{"name", "frechet"}, {"distance", "extrinsic"}}},
           {"data", {{"path", write_text("p.csv", "1e15,0\n0.1,1\n0.4,2\n")}, {"weights", 1}}}});
  EXPECT_NEAR(result["estimate"][0], 0.3, 1e-15);
  EXPECT_NEAR(result["loss"], 0.02, 1e-15);
}

}  // namespace test::frechet
