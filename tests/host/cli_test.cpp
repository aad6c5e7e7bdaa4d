#include <fmt/format.h>

#include "support/support.hpp"

namespace test::cli_tests {

const std::string example = (source_dir() / "examples/airports.json").string();

TEST(Cli, TheReadmeExamplePrintsItsAnswer) {
  const Outcome outcome = cli("run " + example);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("41.95543, -97.08316"));
  EXPECT_EQ(outcome.result()["rows"], 3376);
}

TEST(Cli, HelpAndVersionGoToStandardOutput) {
  EXPECT_THAT(cli("--help").out, AllOf(HasSubstr("validate"), HasSubstr("Exit status")));
  EXPECT_THAT(cli("run --help").out, HasSubstr("--threads"));
  EXPECT_THAT(cli("--version").out, HasSubstr("manifork 0.1.0"));
}

TEST(Cli, WrongCommandLinesExitWith2AndOneLine) {
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, const char*>>{
           {"", "no command"},
           {"runn", "did you mean 'run'?"},
           {"run", "JOB is required"},
           {"run absent.json", "absent.json: cannot read the file"},
           {"run " + example + " --thread 2", "--thread"},
           {"run " + example + " --threads 0", "--threads"},
           {"run " + example + " --set shards", "expected KEY=VALUE"},
           {"run " + example + " --out /dev/null/x", "cannot make the folder"},
           {"plugins spher", "did you mean 'sphere'?"},
           {"generate von_mises_fisher --rows 5 --kapa 1 --out p.npy", "did you mean 'kappa'?"}}) {
    const Outcome outcome = cli(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_EQ(outcome.out, "") << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  }
}

TEST(Cli, SetChangesKeysAndOpensShortForms) {
  const Json job =
      cli("run " + example +
          " --set strategy=allreduce --set strategy.solver=cg --set shards.assign=random")
          .result()["job"];
  EXPECT_EQ(job["strategy"], json(R"({"name": "allreduce", "solver": "cg"})"));
  EXPECT_EQ(job["shards"], json(R"({"count": 8, "assign": "random"})"));
}

TEST(Cli, StoppingShortExitsWith3AndTheSavedResultIsAStart) {
  const Outcome cut = cli("run " + example + " --set stop.max_rounds=4 --out saved");
  EXPECT_EQ(cut.status, 3);
  EXPECT_EQ(json(read_text("saved/result.json")), cut.result());
  const Json resumed =
      cli("run " + example + " --set start=" + (scratch() / "saved").string()).result();
  EXPECT_NEAR(resumed["history"][0]["loss"], cut.result()["loss"], 1e-15);
  EXPECT_EQ(resumed["status"], "converged");
}

TEST(Cli, ALargeEstimateIsOnlyInItsFile) {
  const Batch rows = normal_rows(1, 10'001, 0);
  const Json job = {{"manifold", "euclidean"},
                    {"loss", "frechet"},
                    {"data", {{"path", write_npy("p.npy", rows)}}}};
  EXPECT_TRUE(cli_run(job, 0, "--out saved").result()["estimate"].is_null());
  EXPECT_EQ(read_text("saved/estimate.npy"), read_text(write_npy("q.npy", rows, {10'001})));
}

TEST(Cli, ValidateChecksTheFirstRows) {
  EXPECT_THAT(cli("validate " + example).out, HasSubstr("valid"));
  const Outcome swapped = cli("validate " + example + " --set data.columns=[6,5]");
  EXPECT_EQ(swapped.status, 2);
  EXPECT_THAT(swapped.err, HasSubstr("line 3 (id '00R'): expected a latitude"));
}

TEST(Cli, PluginsAreListedAndDescribedFromTheirManifests) {
  EXPECT_THAT(cli("plugins").out, AllOf(HasSubstr("sphere"), HasSubstr("von_mises_fisher")));
  EXPECT_THAT(cli("plugins sphere").out, HasSubstr(R"(layout: "unit" or "vector" or "latlon")"));
  EXPECT_EQ(cli("plugins ilea --json").result()["kind"], "strategy");
}

TEST(Cli, GeneratedFilesHoldTheRowsOfDataGenerate) {
  const Json direct = json(R"({"manifold": "sphere", "loss": "frechet", "seed": 4,
      "data": {"generate": {"name": "von_mises_fisher", "rows": 3000, "dim": 5, "kappa": 9}}})");
  const Json wanted = run(direct);
  for (const std::string file : {"p.npy", "p.csv"}) {
    const Outcome made =
        cli("generate von_mises_fisher --rows 3e3 --dim=5 --kappa 9 --seed 4 --out " + file);
    EXPECT_EQ(made.result()["truth"], wanted["truth"]);
    Json job = direct;
    job["data"] = {{"path", file}};
    EXPECT_EQ(run(job)["estimate"], wanted["estimate"]) << file;
  }
}

TEST(Cli, EachCpuLevelGivesTheSameAnswer) {
  const Json job = json(R"({"manifold": "sphere", "loss": "frechet",
      "data": {"generate": {"name": "von_mises_fisher", "rows": 3000, "dim": 37, "kappa": 9}}})");
  const Vector wanted = numbers(run(job)["estimate"]);
  write_text("job.json", job.dump());
  for (const std::string level : {"baseline", "x86-64-v3", "x86-64-v4"}) {
    const Json result = cli("run job.json", 0, "env MANIFORK_CPU_LEVEL=" + level).result();
    EXPECT_LT(gap(numbers(result["estimate"]), wanted), 1e-13) << level;
    EXPECT_LE(result["plugins"][0]["variant"], level);
  }
}

TEST(Cli, ATerminalShowsProgressAndAPipeDoesNot) {
  // It cannot converge, so it runs for its whole second.
  const Json job =
      json(R"({"loss": "least_squares", "strategy": {"name": "allreduce", "solver": "descent"},
      "data": {"path": "r.npy"}, "stop": {"max_seconds": 1, "max_rounds": 1e9}})");
  Batch rows = normal_rows(20'000, 11, 0);
  for (Index j = 0; j < 10; ++j) rows.col(j) *= std::pow(0.3, j);
  write_npy("r.npy", rows);
  EXPECT_THAT(cli_run(job).err, testing::Not(HasSubstr("\r")));
  const Outcome shown =
      cli("run job.json", 0, R"(sh -c 'script -qec "$0 $* >/dev/null" /dev/null')");
  EXPECT_THAT(shown.out, testing::ContainsRegex("s  round [0-9]+: loss"));
}

// Copies the sphere into a folder that is searched first, and changes one file of it.
Outcome run_with_damaged_sphere(const std::string& file,
                                const std::function<std::string(std::string)>& damage) {
  remove_all(scratch() / "plugins");
  create_directories(scratch() / "plugins");
  copy(binary_dir() / "lib/manifork/plugins/sphere", scratch() / "plugins/sphere");
  for (const auto& entry : std::filesystem::directory_iterator(scratch() / "plugins/sphere")) {
    if (entry.path().extension() == file) write_text(entry.path(), damage(read_text(entry.path())));
  }
  write_text("p.csv", "1,2\n");
  EXPECT_EQ(
      cli_run(json(R"({"manifold": "euclidean", "loss": "frechet", "data": {"path": "p.csv"}})"), 0,
              "--plugins plugins")
          .status,
      0);
  Outcome outcome = cli("run " + example + " --plugins plugins");
  EXPECT_EQ(outcome.status, 2);
  return outcome;
}

TEST(Cli, ABrokenPluginStopsOnlyTheJobsThatUseIt) {
  const auto half = [](const std::string& bytes) { return bytes.substr(0, bytes.size() / 2); };
  const auto changed = [](const char* change) {
    return [change](const std::string& text) { return with(json(text), change).dump(); };
  };
  EXPECT_THAT(run_with_damaged_sphere(".json", half).err, HasSubstr("manifest.json: parse error"));
  EXPECT_THAT(run_with_damaged_sphere(".so", half).err, HasSubstr("a cut or foreign file"));
  EXPECT_THAT(run_with_damaged_sphere(".json", changed(R"({"abi": 99})")).err,
              HasSubstr("needs ABI 99"));
  EXPECT_THAT(
      run_with_damaged_sphere(".json", changed(R"({"offers": ["geodesic/1", "magic/1"]})")).err,
      HasSubstr("promises the table magic/1"));
  EXPECT_THAT(
      run_with_damaged_sphere(".json", changed(R"({"options": {"layout": {"default": 3}}})")).err,
      HasSubstr("options.layout.default"));
}

}  // namespace test::cli_tests
