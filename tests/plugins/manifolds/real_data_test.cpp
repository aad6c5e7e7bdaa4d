// Means of real data, against answers computed with other software.
#include <sstream>

#include "cases.hpp"

namespace test::real_data {

Json job_on(const Json& choice, const std::string& file, int first_column, int columns) {
  Json job = Case::mean_of(choice, file);
  for (int i = 0; i < columns; ++i) job["data"]["columns"].push_back(first_column + i);
  job["data"]["missing"] = "drop";
  job["shards"] = 3;
  return job;
}

// A file of the header and the lines that have a field.
std::string lines_with(const std::string& file, const std::string& field) {
  std::istringstream lines(read_text(reference_file(file)));
  std::string kept;
  for (std::string line; std::getline(lines, line);) {
    if (kept.empty() || line.find("," + field + ",") != std::string::npos) kept += line + "\n";
  }
  return write_text(field + ".csv", kept);
}

void expect_mean(const Json& job, const Vector& row, double variance) {
  const Json result = run(job);
  const mf::Manifold space = manifold(job["manifold"], mf::Shape(row.size()));
  EXPECT_EQ(result["status"], "converged");
  EXPECT_LT(space.distance(space.read(numbers(result["estimate"])), space.read(row)), 1e-8);
  EXPECT_NEAR(result["loss"], variance, 1e-10);
}

TEST(RealData, MuscleCovariancesInEachMetric) {
  SKIP_WITHOUT_REFERENCE_DATA();
  const Json answers = expected("emg_cov");
  Json job = job_on({{"name", "spd"}, {"layout", "upper"}}, reference_file("emg_cov.csv"), 3, 36);
  const mf::Manifold space = manifold(job["manifold"], mf::Shape(36));
  expect_mean(job, space.write(numbers(answers["mean"]["point"])), answers["mean"]["variance"]);
  const auto trace = [&](const char* metric) {
    job["manifold"]["metric"] = metric;
    return mf::BatchView(space.read(numbers(run(job)["estimate"])).data(), 8, 8).trace();
  };
  EXPECT_NEAR(trace("log_euclidean"), answers["logeuclid_mean_trace_pyriemann"], 1e-7);
  EXPECT_NEAR(trace("bures"), answers["wasserstein_mean_trace_pyriemann"], 1e-6);
}

TEST(RealData, JointsOfPeopleDrilling) {
  SKIP_WITHOUT_REFERENCE_DATA();
  for (const std::string joint : {"Wrist", "Elbow", "Shoulder"}) {
    const Json answers = expected("drill")["by_joint"][joint];
    Json job =
        job_on({{"name", "rotations"}, {"layout", "wxyz"}}, lines_with("drill.csv", joint), 4, 4);
    const Json chordal =
        run(with(job, R"({"loss": {"name": "frechet", "distance": "extrinsic"}})"));
    EXPECT_LT(gap(numbers(chordal["estimate"]), numbers(answers["chordal_mean_wxyz_scipy"])), 1e-9);
    // The shoulder has three local means.
    if (joint == "Shoulder") job["start"] = {0.96, 0.14, 0.03, -0.24};
    expect_mean(job, numbers(answers["mean"]["wxyz"]), answers["mean"]["variance"]);
  }
}

TEST(RealData, CameraOrientations) {
  SKIP_WITHOUT_REFERENCE_DATA();
  const Json mean = expected("tum_poses")["mean"];
  const Vector q = numbers(mean["wxyz"]);
  expect_mean(
      job_on({{"name", "rotations"}, {"layout", "xyzw"}}, reference_file("tum_poses.txt"), 4, 4),
      Vector{{q[1], q[2], q[3], q[0]}}, mean["variance"]);
}

TEST(RealData, GorillaSkulls) {
  SKIP_WITHOUT_REFERENCE_DATA();
  for (const auto& [field, sex] : {std::pair{"F", "female"}, {"M", "male"}}) {
    const Json mean = expected("gorilla")[sex]["mean"];
    expect_mean(job_on("kendall", lines_with("gorilla.csv", field), 2, 16),
                numbers(mean["preshape"]), mean["variance"]);
  }
}

TEST(RealData, MammalsInThePoincareBall) {
  SKIP_WITHOUT_REFERENCE_DATA();
  const Json mean = expected("poincare_mammals")["mean"];
  expect_mean(job_on("hyperbolic", reference_file("poincare_mammals.csv"), 1, 10),
              numbers(mean["ball"]), mean["variance"]);
}

}  // namespace test::real_data
