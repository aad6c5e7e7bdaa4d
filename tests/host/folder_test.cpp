// The --out folder: checkpoints, results and models, also those of earlier releases.
#include <fmt/format.h>

#include "support/support.hpp"

namespace test::folder {

class Folder : public testing::Test {
 protected:
  Folder() {
    copy(source_dir() / "tests/host/stored", scratch(), std::filesystem::copy_options::recursive);
  }

  static Outcome start(const std::string& more = "") {
    return cli("run job.json --out out " + more);
  }
  static Outcome resume(const std::string& more = "") { return start("--resume " + more); }

  static void replace(const std::string& file, const std::string& before,
                      const std::string& after) {
    std::string text = read_text(file);
    write_text(file, text.replace(text.find(before), before.size(), after));
  }

  static void expect_refusal(const Outcome& outcome, const std::string& message) {
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }

  static double distance_from_stored(const Outcome& outcome) {
    return gap(numbers(outcome.result()["estimate"]),
               numbers(json(read_text("result/result.json"))["estimate"]));
  }

  static std::map<std::string, std::string> contents() {
    std::map<std::string, std::string> files;
    for (const auto& entry : std::filesystem::directory_iterator(scratch() / "out")) {
      files[entry.path().filename()] = read_text(entry.path());
    }
    return files;
  }

  // No file may grow beyond this, as on a disk that fills up.
  static Outcome run_with_room(int kilobytes, const Json& job) {
    write_text("large.json", job.dump());
    return cli(
        "run large.json --out out", 0,
        fmt::format(R"(bash -o pipefail -c '(ulimit -f {}; exec "$0" "$@") | cat')", kilobytes));
  }

  Json ratings_ = json(R"({"manifold": {"rank": 3}, "loss": "matrix_completion", "shards": 3,
      "data": {"generate": {"name": "ratings", "rows": 20000, "users": 400, "items": 200, "rank": 3}},
      "test": {"generate": {"rows": 2000}}})");
};

TEST_F(Folder, AStoredResultAndModelStillPredictAndStartARun) {
  const auto wanted = parse_csv(read_text("predictions.csv"));
  const auto found = parse_csv(cli("predict result rows.csv").out);
  ASSERT_EQ(found.size(), wanted.size());
  for (size_t row = 1; row < wanted.size(); ++row) {
    EXPECT_NEAR(std::stod(found[row][0]), std::stod(wanted[row][0]), 1e-12);
  }
  EXPECT_LT(distance_from_stored(start("--set start=result --set stop.max_rounds=1")), 1e-8);
}

TEST_F(Folder, AStoredCheckpointStillResumes) {
  write_text("out/checkpoint.bin", read_text("checkpoint.bin"));
  EXPECT_LT(distance_from_stored(resume()), 1e-8);
  write_text("out/checkpoint.bin", read_text("checkpoint.bin"));
  expect_refusal(resume("--set seed=1"), "the job has changed");
}

TEST_F(Folder, LaterFormatsAndDamagedFilesAreRefused) {
  write_text("out/checkpoint.bin", read_text("checkpoint.bin"));
  replace("out/checkpoint.bin", R"("format_version":1)", R"("format_version":2)");
  expect_refusal(resume(), "format version up to 1, found 2");
  write_text("out/checkpoint.bin", "[1]\n");
  expect_refusal(resume(), "found a damaged file");
  replace("result/model.cbor", "format_version\x01", "format_version\x02");
  expect_refusal(cli("predict result rows.csv"), "a model of format version up to 1, found 2");
  write_text("result/model.cbor", std::string(1'000'000, '\x81'));  // Lists within lists.
  expect_refusal(cli("predict result rows.csv"), "found a damaged file");
  replace("result/result.json", R"("format_version": 1)", R"("format_version": 2)");
  expect_refusal(cli("predict result rows.csv"), "a result of format version up to 1, found 2");
}

TEST_F(Folder, PredictDoesNotTakeMisplacedColumnsByPosition) {
  expect_refusal(cli("predict result " + write_text("new.csv", "y,ex\n1,2\n")),
                 "'y' in another place");
  EXPECT_EQ(cli("predict result " + write_text("new.csv", "a,b\n1,2\n")).status, 0);
  EXPECT_EQ(cli("predict result " + write_text("new.csv", "1,2\n")).status, 0);
}

TEST_F(Folder, AChangedJobOrChangedDataAreRefusedAndMovedDataAreNot) {
  EXPECT_EQ(start("--set stop.max_rounds=5").status, 3);
  const auto before = contents();
  expect_refusal(resume("--set loss.prior_variance=2"),
                 "since this checkpoint, at 'loss.prior_variance'");
  expect_refusal(resume("--set uncertainty.level=0.9"), "at 'uncertainty'");
  expect_refusal(resume("--set shards=3"), "at 'shards'");
  write_text("moved.csv", read_text("rows.csv"));
  replace("rows.csv", ",1\n", ",0\n");
  expect_refusal(resume(), "the data have changed");
  EXPECT_EQ(contents(), before);
  EXPECT_EQ(resume("--set data.path=moved.csv").result()["rounds_resumed"], 5);
}

TEST_F(Folder, AKeyThatALaterReleaseAddsIsNoChange) {
  start("--set stop.max_rounds=5");
  replace("out/checkpoint.bin", R"("further_starts":true,)", "");
  replace("out/checkpoint.bin", R"(,"intercept":true)", "");
  expect_refusal(resume("--set loss.intercept=false"), "at 'loss.intercept'");
  EXPECT_EQ(resume().result()["rounds_resumed"], 5);
}

// Each journal is of another job under this job's header, as if an earlier release had differed.
TEST_F(Folder, AJournalOfOtherStepsOrAnotherLossStopsMatching) {
  const Json job = json(R"({"manifold": "euclidean", "loss": {"name": "huber", "delta": 0.25},
      "strategy": {"name": "allreduce", "solver": "lbfgs"}, "data": {"path": "rows.csv"}})");
  write_text("job.json", job.dump());
  const Json wanted = run(job)["estimate"];
  for (const auto& [setting, other, own] :
       {std::tuple{"strategy.solver=descent", "descent", "lbfgs"},
        {"loss.delta=0.75", "0.75", "0.25"}}) {
    EXPECT_EQ(start(std::string("--set stop.max_rounds=6 --set ") + setting).status, 3);
    replace("out/checkpoint.bin", other, own);
    const Json result = resume().result();
    EXPECT_LT(result["rounds_resumed"], 6);
    EXPECT_EQ(result["estimate"], wanted);
  }
}

TEST_F(Folder, ARecordThatIsCutOrDamagedIsComputedAgain) {
  const Json wanted = start().result()["estimate"];
  start("--set stop.max_rounds=5");
  const std::string journal = read_text("out/checkpoint.bin");
  for (const std::string& damaged :
       {journal.substr(0, journal.size() - 3),
        std::string(journal).replace(journal.size() - 20, 4, "oops")}) {
    write_text("out/checkpoint.bin", damaged);
    const Json result = resume().result();
    EXPECT_EQ(result["rounds_resumed"], 4);
    EXPECT_EQ(result["estimate"], wanted);
  }
}

TEST_F(Folder, ACheckpointKeepsTheShardsOfItsRanks) {
  replace("job.json", R"("shards": 2,)", "");
  EXPECT_EQ(cli("run job.json --out out --set stop.max_rounds=5", 3).status, 3);
  const Outcome outcome = resume();
  EXPECT_EQ(outcome.result()["shards"], 3);
  EXPECT_EQ(outcome.result()["rounds_resumed"], 5);
  EXPECT_LT(distance_from_stored(outcome), 1e-8);
}

TEST_F(Folder, RatingsResumeDuringAndAfterTuning) {
  write_text("job.json", ratings_.dump());
  const Json wanted = start().result();
  const int rounds = wanted["rounds"];
  for (const auto& [stop, ranks] : {std::pair{rounds / 3, 0}, {rounds - 4, 0}, {rounds / 2, 2}}) {
    EXPECT_EQ(start(fmt::format("--set stop.max_rounds={}", stop)).status, 3);
    const Json result = cli("run job.json --out out --resume", ranks).result();
    EXPECT_GE(result["rounds_resumed"], stop / 2);
    EXPECT_NEAR(result["metrics"]["lambda"], wanted["metrics"]["lambda"], 1e-5);
    EXPECT_LE(gap(numbers(result["estimate"]), numbers(wanted["estimate"])), ranks == 0 ? 0 : 1e-5);
  }
}

TEST_F(Folder, ANewResultLeavesNothingOfTheOldButTheUsersOwnFiles) {
  cli_run(with(ratings_, R"({"loss": {"name": "matrix_completion", "lambda": 5}})"), 0,
          "--out out");
  ASSERT_TRUE(contents().contains("items.csv"));
  write_text("out/notes.csv", "mine");
  write_text("out/.model.cbor.99.manifork-tmp", "of a killed run");
  cli("run " + (source_dir() / "tests/host/stored/job.json").string() + " --out out");
  EXPECT_FALSE(contents().contains("items.csv"));
  EXPECT_FALSE(contents().contains(".model.cbor.99.manifork-tmp"));
  EXPECT_EQ(read_text("out/notes.csv"), "mine");
}

TEST_F(Folder, AFullDiskOrAFailureLeavesTheEarlierResult) {
  start();
  const auto before = contents();
  const Json wide = {{"manifold", "euclidean"},
                     {"loss", "frechet"},
                     {"strategy", "naive"},
                     {"data", {{"path", write_npy("wide.npy", normal_rows(2, 1000, 0))}}}};
  const Outcome early = run_with_room(1, wide);
  expect_refusal(early, "out/result.json: cannot write the file");
  EXPECT_EQ(early.out, "");

  // The estimate and the model fit, and result.json does not.
  const Outcome late = run_with_room(16, wide);
  EXPECT_EQ(late.status, 1);
  EXPECT_THAT(late.err, HasSubstr("the result is on standard output only"));
  EXPECT_EQ(late.result()["estimate"].size(), 1000);

  EXPECT_EQ(cli_run(json(R"({"loss": {"name": "least_squares", "failing_shard": 0},
                             "data": {"path": "rows.csv"}})"),
                    0, "--out out")
                .status,
            1);
  auto after = contents();
  after.erase("checkpoint.bin");
  EXPECT_EQ(after, before);
}

TEST_F(Folder, AnUnwritableOrBusyFolderIsFoundBeforeReadingTheData) {
  remove(scratch() / "rows.csv");
  expect_refusal(cli("run job.json --out /proc/self"), "cannot write the file");
  create_directory(scratch() / "out");
  expect_refusal(cli("run job.json --out out", 0, "flock out"), "another run is writing");
}

}  // namespace test::folder
