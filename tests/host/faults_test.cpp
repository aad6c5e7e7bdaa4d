// Runs that are killed or interrupted, and then resumed.
#include <fmt/format.h>

#include <csignal>
#include <future>
#include <random>

#include "support/support.hpp"

namespace test::faults {

using namespace std::chrono_literals;

// Steepest descent on uneven columns takes hundreds of rounds, and the slow shard makes each last
// on any machine.
Json slow_job() {
  Batch rows = normal_rows(6'000, 11, 0);
  for (Index j = 0; j < 10; ++j) rows.col(j) *= std::pow(0.8, j);
  write_npy("r.npy", rows);
  return json(R"({"loss": {"name": "least_squares", "slow_shard": 0},
      "strategy": {"name": "allreduce", "solver": "descent"},
      "data": {"path": "r.npy"}, "shards": 6, "stop": {"max_rounds": 1e5, "tolerance": 1e-10}})");
}

// job.json on two ranks, in the background.
class Launched {
 public:
  Launched() {
    for (const char* name : {"out", "pid0", "pid1"}) remove_all(scratch() / name);
    outcome_ = std::async(std::launch::async, &cli, "run job.json --out out", 2,
                          R"(sh -c 'r=$OMPI_COMM_WORLD_RANK; echo $$ $PPID >new$r && )"
                          R"(mv new$r pid$r && exec "$0" "$@"')");
    await("pid0");
    await("pid1");
  }

  void await(const char* file) const {
    while (!exists(scratch() / file) && runs_after(1ms)) {
    }
  }

  bool runs_after(std::chrono::microseconds pause) const {
    return outcome_.wait_for(pause) == std::future_status::timeout;
  }

  static constexpr int launcher = -1;

  Outcome signal(int rank, int number) {
    pid_t own = 0;
    pid_t parent = 0;
    std::istringstream(read_text(fmt::format("pid{}", std::max(rank, 0)))) >> own >> parent;
    if (own > 0 && runs_after(0ms)) kill(rank == launcher ? parent : own, number);
    return outcome_.get();
  }

 private:
  std::future<Outcome> outcome_;
};

class Faults : public testing::Test {
 protected:
  Faults() { write_text("job.json", job_.dump()); }

  // Returns how many rounds came from the checkpoint.
  Index expect_resumes(int ranks) const {
    const Outcome outcome = cli("run job.json --out out --resume", ranks);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    const Json result = outcome.result();
    EXPECT_LT(gap(numbers(result["estimate"]), wanted_), 1e-9);
    std::vector<std::string> files;
    for (const auto& entry : std::filesystem::directory_iterator(scratch() / "out")) {
      if (entry.path().filename() != "result.json") files.push_back(entry.path().filename());
    }
    EXPECT_THAT(
        files, testing::UnorderedElementsAreArray(result["files"].get<std::vector<std::string>>()));
    return result["rounds_resumed"];
  }

 private:
  Json job_ = slow_job();
  Vector wanted_ = numbers(run(job_)["estimate"]);
};

TEST_F(Faults, ARankKilledAtTwentyMomentsEndsTheJobAndResumingReachesTheAnswer) {
  std::mt19937 draw(7);
  Index rounds_resumed = 0;
  int killed = 0;
  for (int moment = 0; moment < 20; ++moment) {
    SCOPED_TRACE(moment);
    Launched job;
    // The first few fall while the ranks start and load.
    if (moment >= 4) job.await("out/checkpoint.bin");
    job.runs_after(std::chrono::microseconds(draw() % 220'000));
    const int status = job.signal(static_cast<int>(draw() % 2), SIGKILL).status;
    EXPECT_NE(status, 124) << "the job hung until its time limit";
    killed += status != 0 ? 1 : 0;
    rounds_resumed += expect_resumes(moment % 10 == 9 ? 3 : 0);
  }
  EXPECT_GT(killed, 4);
  EXPECT_GT(rounds_resumed, 0);
}

TEST_F(Faults, ASignalToAnyRankSavesTheBestPointAndEveryRound) {
  for (const auto& [rank, number] : {std::pair{0, SIGINT}, {1, SIGTERM}}) {
    Launched job;
    job.await("out/checkpoint.bin");
    EXPECT_EQ(job.signal(rank, number).status, 3);
    const Json saved = json(read_text("out/result.json"));
    EXPECT_EQ(saved["status"], "interrupted");
    EXPECT_LT(saved["loss"], saved["history"][0]["loss"]);
    EXPECT_EQ(expect_resumes(0), saved["rounds"]);
  }
}

TEST_F(Faults, ASignalToTheLauncherLeavesACheckpoint) {
  Launched job;
  job.await("out/checkpoint.bin");
  EXPECT_NE(job.signal(Launched::launcher, SIGTERM).status, 124);
  cli("--version", 0, "flock out");  // The ranks may outlive their launcher for a moment.
  EXPECT_GT(expect_resumes(0), 0);
}

}  // namespace test::faults
