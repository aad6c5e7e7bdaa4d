// report.html, as a browser takes it.
#include <unistd.h>

#include "support/support.hpp"

namespace test::page {

constexpr const char* hostile = "<script>console.log(1)</script><img src=x>";

Json directions() {
  return json(R"({"manifold": "sphere", "loss": "frechet", "shards": 4, "uncertainty": {},
    "data": {"generate": {"name": "von_mises_fisher", "rows": 400, "kappa": 3}}})");
}

std::string report_of(const Json& job, const std::string& folder, int ranks = 0) {
  const std::string command = job.contains("compare") ? "compare " : "run ";
  const Outcome outcome =
      cli(command + write_text(folder + ".json", job.dump()) + " --out " + folder, ranks);
  EXPECT_THAT(outcome.status, testing::AnyOf(0, 3)) << outcome.err;
  return read_text(folder + "/report.html");
}

Json hostile_job(const char* loss, const char* data) {
  const std::string name = hostile;
  write_text("hostile.csv", name + ",g\n1," + name + "\n2,b\n4," + name + "\n7,b\n");
  Json job = {{"manifold", "euclidean"}, {"loss", loss}, {"data", json(data)}};
  job["data"]["path"] = "hostile.csv";
  return job;
}

// A job of each kind, with words that only its picture has.
std::vector<std::pair<Json, std::string>> kinds() {
  const Json curve = json(R"({"loss": "gp", "test": {"generate": {"rows": 40}},
    "data": {"generate": {"name": "gaussian_process", "rows": 100}}})");
  write_npy("chain0.npy", normal_rows(100, 2, 0));
  write_npy("chain1.npy", normal_rows(100, 2, 1));
  return {
      {directions(), "On the globe"},
      {with(directions(), R"({"data": {"generate": {"dim": 2}}})"), "On the circle"},
      {with(directions(), R"({"data": {"generate": {"dim": 9}}})"), "2 of 8 directions"},
      {with(directions(), R"({"stop": {"max_rounds": 2}})"), "Do not rely on it"},
      {with(directions(),
            R"({"compare": {"shards": [2, 8], "strategies": ["ilea", "naive", "sum"]}})"),
       "Distance to the pooled answer"},
      {curve, "posterior mean"},
      {with(curve, R"({"strategy": "bcm", "shards": 2})"), "posterior mean"},
      {json(R"({"loss": "pca", "data": {"path": "chain0.npy"}, "manifold": {"rank": 1}})"),
       "Scree plot"},
      {json(R"({"loss": "kde", "data": {"path": "chain0.npy"}})"), R"(class="cells")"},
      {json(R"({"loss": "draws", "data": {"path": "chain*.npy"}})"), "combined draws"},
      {json(R"({"loss": "regression", "uncertainty": {}, "data": {"path": "chain0.npy"}})"),
       "95% interval"},
      {json(R"({"loss": "gaussian_sequence", "data": {"weights": "n",
         "generate": {"name": "gaussian_sequence", "rows": 4, "coefficients": 50}}})"),
       "The marginal likelihood"},
      {json(
           R"({"loss": {"name": "matrix_completion", "lambda": 5}, "test": {"generate": {"rows": 99}},
         "data": {"generate": {"name": "ratings", "rows": 3000, "users": 100, "items": 80}}})"),
       "Over time: test rmse"},
      {hostile_job("frechet", R"({"group_by": "g"})"), "&#60;script&#62;"},
      {hostile_job("kde", R"({"columns": [0]})"), "&#60;script&#62;"}};
}

// The lines that the page and its frames wrote to the console.
std::string console_of(const std::string& file) {
  const std::string command =
      "cd '" + scratch().string() +
      "' && timeout 200 chromium --headless --disable-gpu --disable-quic --no-first-run "
      "--disable-background-networking --disable-component-update --disable-sync "
      "--user-data-dir=profile --enable-logging=stderr --screenshot=page.png " +
      (geteuid() == 0 ? "--no-sandbox " : "") + "\"file://$PWD/" + file +
      "\" >browser.log 2>&1 && grep :CONSOLE browser.log >console.log";
  EXPECT_EQ(std::system(command.c_str()), 0) << read_text("browser.log");
  return read_text("console.log");
}

TEST(Report, EveryKindRendersInChromiumWithNoConsoleError) {
  // This frame's one error shows that the console is heard.
  write_text("broken.html", R"(<svg><path d="M nan"/></svg>)");
  std::string frames = R"(<iframe src="broken.html"></iframe>)";
  int count = 0;
  for (const auto& [job, words] : kinds()) {
    const std::string folder = "kind" + std::to_string(count++);
    const std::string html = report_of(job, folder);
    EXPECT_NE(html.find(words), std::string::npos) << job;
    for (const char* forbidden : {"<script", "<img", "http:", "https:", "cannot be drawn"}) {
      EXPECT_EQ(html.find(forbidden), std::string::npos) << forbidden << " in " << job;
    }
    frames += "<iframe src=\"" + folder + "/report.html\"></iframe>";
  }
  write_text("all.html", frames);
  const std::string console = console_of("all.html");
  EXPECT_THAT(console, HasSubstr("broken.html"));
  EXPECT_EQ(std::ranges::count(console, '\n'), 1) << console;
}

TEST(Report, DrawingChangesNothingInTheResult) {
  for (const Json& job : {directions(), kinds()[5].first}) {
    const Json plain = cli_run(job).result();
    const Json drawn = cli_run(job, 0, "--out drawn").result();
    for (const char* key : {"estimate", "rounds", "bytes", "metrics", "warnings", "job"}) {
      EXPECT_EQ(plain[key], drawn[key]) << key;
    }
    EXPECT_FALSE(drawn.contains("figures"));
  }
}

TEST(Report, ShowsOnlyTheRowsOfRankZeroAndSaysSo) {
  EXPECT_THAT(report_of(directions(), "alone"), HasSubstr("All 400 rows."));
  EXPECT_THAT(
      report_of(directions(), "shared", 2),
      AllOf(HasSubstr("200 of the 400 rows. They are rank 0"), HasSubstr("2 of the 4 shards")));
}

TEST(Report, StaysSmallForLargeData) {
  const Json job = with(directions(), R"({"shards": 500, "data": {"generate": {"rows": 200000}}})");
  EXPECT_LT(report_of(job, "large").size(), 100'000);
}

}  // namespace test::page
