#include "support/limits.hpp"

#include "tables.hpp"

namespace test::tables {

namespace limits = manifork::limits;

#ifdef __SANITIZE_ADDRESS__
constexpr bool sanitized = true;
#elif defined(__has_feature)
constexpr bool sanitized = __has_feature(address_sanitizer);
#else
constexpr bool sanitized = false;
#endif

TEST(Limits, JobFilesNameTheLimitThatTheyPass) {
  const auto refuse_job = [](const std::string& text) {
    return refusal([&] { manifork::read_json(scratch() / write_text("job.json", text)); });
  };
  EXPECT_THAT(refuse_job(std::string(limits::json_bytes, ' ') + "{}"), HasSubstr("limit of 16 MB"));
  EXPECT_THAT(refuse_job(std::string(65, '[') + std::string(65, ']')), HasSubstr("limit of 64"));
  std::string keys = "{";
  for (int i = 0; i < 1000; ++i) keys += fmt::format("\"{}\": 0,", i);
  EXPECT_THAT(refuse_job(keys + "\"last\": 0}"), HasSubstr("more keys than the limit of 1000"));
  EXPECT_THAT(refuse_job("{\"a\": [1],\n\n}"),
              HasSubstr("line 1: JSON allows no comma before the '}'"));
}

TEST(Limits, TablesNameTheLimitThatTheyPass) {
  const std::string long_line(limits::line_bytes + 1, '1');
  EXPECT_THAT(refuse(long_line), HasSubstr("line 1: longer than the limit of 32 MB"));
  std::string rows;
  for (int i = 0; i < 300; ++i) rows += "1,2\n";
  EXPECT_THAT(refuse(rows + long_line), HasSubstr("line 301: longer than the limit"));
  EXPECT_THAT(refuse("1" + std::string(limits::text_columns, ',')),
              HasSubstr("more columns than the limit of 1000000"));
  EXPECT_THAT(refusal(job_for(npy<double>("<f8", false, "(0, 20000000)", {}))),
              HasSubstr("limit of 10000000 numbers in a row"));
}

TEST(Limits, AGzipBombIsRefused) {
  shell(
      "head -c 3000000 /dev/zero | gzip >one.gz && for i in $(seq 90); do cat one.gz; done >t.gz");
  EXPECT_THAT(refusal(job_for("t.gz")),
              HasSubstr("t.gz: it unpacks to more than the limit of 256 MB"));
}

TEST(Limits, SizesTakeUnits) {
  EXPECT_EQ(manifork::parse_size("512M"), 512e6);
  EXPECT_EQ(manifork::parse_size("1.5 gb"), 1.5e9);
  EXPECT_EQ(manifork::parse_size("2000"), 2000);
  for (const char* text : {"", "G", "-1G", "4X", "4GG", "nan"}) {
    EXPECT_THAT(refusal([&] { manifork::parse_size(text); }), HasSubstr("expected a size"));
  }
}

TEST(Limits, RowsThatNoMachineHoldsAreRefusedBeforeTheyAreMade) {
  EXPECT_THAT(refusal(json(R"({"manifold": "sphere", "loss": "frechet",
      "data": {"generate": {"name": "von_mises_fisher", "rows": 1e12, "dim": 100}}})")),
              HasSubstr("data.generate: the rows would need 800000.0 GB"));
}

// Each run measures its own process.
class Memory : public testing::Test {
 protected:
  void SetUp() override {
    if (sanitized) GTEST_SKIP() << "the sanitizer's own memory would be counted";
  }

  Outcome run_within_40_megabytes(const Json& job) {
    write_text("job.json", job.dump());
    Outcome outcome =
        cli("run job.json --threads 2 --memory 40M", 0, "/usr/bin/time -q -f %M -o peak");
    EXPECT_LT(std::stod(read_text("peak")) * 1024, 40e6) << job;
    return outcome;
  }
};

TEST_F(Memory, AnArrayBeyondTheAllowanceStreamsToTheSameBits) {
  cli("generate von_mises_fisher --rows 100000 --dim 100 --kappa 50 --out t.npy");
  const Json job = with(job_for("t.npy"), R"({"manifold": "sphere", "shards": 3})");
  EXPECT_EQ(run_within_40_megabytes(job).result()["estimate"], run(job)["estimate"]);
  EXPECT_THAT(
      run_within_40_megabytes(with(job, R"({"shards": {"count": 2, "assign": "random"}})")).err,
      AllOf(HasSubstr("moving rows to their shards"), HasSubstr("limit of 40 MB")));
}

TEST_F(Memory, APluginsOwnCopyOfStreamedRowsEndsAtTheAllowance) {
  write_npy("t.npy", Batch::Ones(3'000'000, 2));
  const Outcome outcome = run_within_40_megabytes(
      with(job_for("t.npy"), R"({"manifold": {"name": "sphere", "layout": "latlon"}})"));
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("limit of 40 MB"));
}

TEST_F(Memory, TextBeyondTheAllowanceIsRefusedBeforeItIsParsed) {
  shell("yes 1,2,3,4 | head -n 2000000 >t.csv");
  EXPECT_THAT(run_within_40_megabytes(job_for("t.csv")).err,
              HasSubstr("t.csv: its rows would need 6"));
  EXPECT_THAT(cli("run job.json", 0, "env MANIFORK_MEMORY=50M").err, HasSubstr("limit of 50 MB"));
}

}  // namespace test::tables
