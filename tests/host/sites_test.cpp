// Files that exist only on their own host.
#include <fmt/format.h>

#include "support/support.hpp"

namespace test::sites {

class Sites : public testing::Test {
 protected:
  Sites() {
    write_text("host0/site0.csv", "site,x,y\na,1,2\na,2,4\n");
    write_text("host1/site1.csv", "y;x;site\n6;3;b\n");
    write_text("host2/site2.csv", "site,x,y\nc,4,8\nc,5,10\nd,6,12\n");
  }

  // Each rank works in a folder of its own, where the other ranks' paths name nothing.
  static Outcome run_sites(std::string_view changes) {
    const Json job = with(json(R"({"manifold": "euclidean", "loss": "frechet",
        "data": {"path": "site{rank}.csv", "columns": ["x", "y"]}})"),
                          changes);
    for (const int host : {0, 1, 2}) write_text(fmt::format("host{}/job.json", host), job.dump());
    return cli("run job.json", 3, R"(sh -c 'cd host$OMPI_COMM_WORLD_RANK && exec "$0" "$@"')");
  }

  static void expect_refusal(std::string_view changes, const char* message) {
    const Outcome outcome = run_sites(changes);
    EXPECT_EQ(outcome.status, 2) << changes;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
};

TEST_F(Sites, EachRankReadsAndCutsItsOwnRows) {
  for (const auto& [changes, shards] :
       {std::pair{"{}", 3}, {R"({"shards": 5})", 5}, {R"({"data": {"path": "*{rank}.csv"}})", 3}}) {
    const Json result = run_sites(changes).result();
    EXPECT_EQ(result["shards"], shards);
    EXPECT_EQ(result["rows"], 6);
    EXPECT_LT(gap(numbers(result["estimate"]), Vector{{3.5, 7}}), 1e-14);
  }
}

TEST_F(Sites, ACutThatWouldMoveRowsIsRefused) {
  for (const char* changes : {R"({"shards": 2})", R"({"shards": {"count": 3, "assign": "random"}})",
                              R"({"shards": {"by": "site"}})"}) {
    expect_refusal(changes, "stay on their rank");
  }
  write_text("host2/site2.csv", "site,x,y\nc,4,8\n");
  EXPECT_EQ(run_sites(R"({"data": {"group_by": "site"}})").result()["groups"]["b"]["estimate"][1],
            6);
}

TEST_F(Sites, ErrorsComeFromTheRankThatHasTheFile) {
  write_text("host2/site2.csv", "site,x,y\nc,4,8\nfar,95,0\n");
  expect_refusal(R"({"manifold": {"name": "sphere", "layout": "latlon"}, "data": {"id": "site"}})",
                 "site2.csv: line 3 (id 'far'): expected a latitude");
  remove(scratch() / "host1/site1.csv");
  expect_refusal("{}", "site1.csv: cannot read the file");
}

TEST_F(Sites, ASiteWithNoRankOrWithTwoIsRefused) {
  write_text("host1/site3.csv", "x,y\n9,9\n");
  expect_refusal("{}", "site3.csv is for rank 3, but the run has only 3 ranks");
  EXPECT_THAT(refusal(json(R"({"manifold": "euclidean", "loss": "frechet",
                               "data": {"path": "host{rank}/site{rank}.csv"}})")),
              HasSubstr("host1/site1.csv is for rank 1, but the run has only 1 rank"));
  for (const char* name : {"part0", "part1", "part2", "part10"}) write_text(name, "x,y\n1,2\n");
  expect_refusal(R"({"data": {"path": "../part*{rank}*"}})",
                 "part10 matches the path of two ranks");
}

TEST_F(Sites, PathsWithAndWithoutTheRankDoNotMix) {
  EXPECT_THAT(refusal(json(R"({"loss": "regression", "data": {"path": ["a{rank}", "b"]}})")),
              HasSubstr("data.path: expected {rank} in every path or in none"));
  EXPECT_THAT(
      refusal(json(R"({"loss": "regression", "data": {"path": "a"}, "test": {"path": "{rank}"}})")),
      HasSubstr("test.path: every rank reads all held-out rows"));
}

}  // namespace test::sites
