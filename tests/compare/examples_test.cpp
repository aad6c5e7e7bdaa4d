// Every example runs, at a reduced size, and those from the sources show what they are meant to.
#include "support/support.hpp"

namespace test::examples {

// Settings that shrink the job's generated data and its trials.
std::string reduced(const Json& job) {
  std::string settings;
  const auto limit = [&](std::string key, Index most) {
    const Json::json_pointer place("/" + key);
    if (!job.contains(place) || job[place] <= most) return;
    std::ranges::replace(key, '/', '.');
    settings += " --set " + key + "=" + std::to_string(most);
  };
  limit("data/generate/rows", 20'000);
  limit("data/generate/users", 300);
  limit("data/generate/items", 150);
  limit("test/generate/rows", 500);
  limit("compare/trials", 2);
  return settings;
}

Json run_example(const Path& file) {
  const Json job = manifork::read_json(file);
  const std::string command = job.contains("compare") ? "compare" : "run";
  const Outcome outcome =
      cli(command + " '" + file.string() + "' --out " + file.stem().string() + reduced(job));
  EXPECT_EQ(outcome.status, 0) << file << ": " << outcome.err;
  EXPECT_THAT(read_text(file.stem() / "report.html"), HasSubstr("</html>")) << file;
  return outcome.result();
}

// By the name of the file.
std::map<std::string, Json> run_all() {
  std::map<std::string, Json> results;
  for (const char* folder : {"examples", "examples/paper", "examples/slides"}) {
    for (const auto& entry : std::filesystem::directory_iterator(source_dir() / folder)) {
      if (entry.path().extension() == ".json") results[entry.path().stem()] = run_example(entry);
    }
  }
  return results;
}

TEST(Examples, AllRunAndShowWhatTheyClaim) {
  const std::map<std::string, Json> results = run_all();
  for (const auto& [name, result] : results) {
    for (const Json& record : result.value("runs", Json::array())) {
      EXPECT_TRUE(record["rounds"].is_number()) << name << ": " << record["message"];
    }
  }
  const auto summary = [&](const char* name) { return results.at(name)["summary"]; };
  for (const char* name : {"figure1_extrinsic", "figure1_intrinsic"}) {
    for (const Json& row : summary(name)) {
      if (row["strategy"] == "naive" && row["shards"] != 1) {
        EXPECT_GT(row["distance_to_pooled"], 1e-4) << name;
      } else {
        EXPECT_LT(row["distance_to_pooled"], 1e-8) << name << row;
      }
    }
  }
  const Json ratings = summary("figure3");
  EXPECT_NEAR(ratings[2]["test_error"], ratings[3]["test_error"], 0.005);
  const Json bandwidths = summary("bandwidth");
  EXPECT_GT(bandwidths[2]["metrics"]["bandwidth"].get<double>(),
            2 * bandwidths[0]["metrics"]["bandwidth"].get<double>());
  EXPECT_NEAR(results.at("marginal_likelihood")["metrics"]["alpha"], 1, 0.15);
  std::string trusted;
  for (const Json& row : summary("methods")) {
    if (row["trusted"] == true) trusted += row.value("strategy", "") + "; ";
  }
  EXPECT_EQ(trusted, "wasp; bayes (prior, average); bcm; ");
  for (const char* name : {"pca", "logistic"}) {
    EXPECT_LT(4 * summary(name)[0]["rounds"].get<double>(),
              summary(name)[2]["rounds"].get<double>());
  }
}

}  // namespace test::examples
