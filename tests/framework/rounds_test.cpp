#include "run/rounds.hpp"

#include "manifork/shards.hpp"
#include "support/support.hpp"

namespace test::rounds {

using namespace manifork;

// Sums each input over two shards, and returns how many messages had to be written.
int writes_for(const std::vector<double>& inputs, bool resume) {
  const auto communicator = in_process_communicator();
  Team team(*communicator);
  const Registry registry({binary_dir() / "lib/manifork/plugins"});
  Session session{team, registry, 1, scratch(), resume};
  write_text("x.csv", "1\n2\n");
  const Job job(json(R"({"manifold": "euclidean", "loss": "frechet", "data": {"path": "x.csv"},
                         "shards": 2})"),
                scratch(), registry);
  const Dataset data({job.data.request}, job.shards, 0, team, session.progress);
  Checkpoint checkpoint(job, data, nullptr, session);
  const Rounds rounds(data, team, job.stop, session.interrupted, &checkpoint);
  std::atomic<int> writes = 0;
  for (const double input : inputs) {
    const auto write = [&](Index shard, mf::VectorSpan message) {
      message[0] = input + static_cast<double>(shard);
      ++writes;
    };
    EXPECT_EQ(mf::Shards(rounds.table()).pure_sum(Vector{{input}}, 1, write)[0], 2 * input + 1);
  }
  checkpoint.save();
  return writes;
}

TEST(Rounds, AResumedRunSkipsPureSumsWhileTheirInputsAreTheSame) {
  EXPECT_EQ(writes_for({1, 2, 3, 4}, false), 8);
  EXPECT_EQ(writes_for({1, 2, 3, 4}, true), 2);  // The first vouches for the rest.
  EXPECT_EQ(writes_for({1, 2, 7, 4}, true), 6);
}

}  // namespace test::rounds
