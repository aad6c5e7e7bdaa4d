// Every bundled plugin passes every check, and every check fails on a plugin that is wrong.
#include <set>

#include "plugins/cpu_level.hpp"
#include "support/support.hpp"

namespace test::check {

Path fixture(const std::string& name) { return binary_dir() / "tests/fixtures/plugins" / name; }

Outcome check(const Path& plugin, const std::string& arguments) {
  return cli("check '" + plugin.string() + "' " + arguments);
}

std::vector<std::string> bundled_plugins() {
  std::set<std::string> names;
  for (const auto& file : std::filesystem::recursive_directory_iterator(source_dir() / "plugins")) {
    if (file.path().filename() == "manifest.json")
      names.insert(file.path().parent_path().filename());
  }
  return {names.begin(), names.end()};
}

using Bundled = testing::TestWithParam<std::string>;

TEST_P(Bundled, PassesEveryCheck) {
  const Outcome outcome = check(binary_dir() / "lib/manifork/plugins" / GetParam(), "");
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

INSTANTIATE_TEST_SUITE_P(All, Bundled, testing::ValuesIn(bundled_plugins()),
                         [](const auto& plugin) { return plugin.param; });

struct Fault {
  std::string kind;
  std::string name;
  std::string check;
  std::string message;
  std::string outcome = "failed";
};

const std::vector<Fault> faults_in_code = {
    {"manifold", "crashes", "manifold.metric", "Abort", "crashed"},
    {"manifold", "exits", "manifold.metric", "exited with 0", "crashed"},
    {"manifold", "hangs", "manifold.metric", "no verdict within", "timed_out"},
    {"manifold", "overrun", "library.buffers", "project_tangent: it wrote 1 number past"},
    {"manifold", "changes_input", "library.buffers", "changed an input"},
    {"manifold", "unwritten", "library.buffers", "wrote only 0 of the 1"},
    {"manifold", "shared_scratch", "library.threads", "concurrent calls"},
    {"manifold", "wrong_dimension", "manifold.projection", "is the dimension, 2"},
    {"manifold", "gradient_not_dual", "manifold.metric", "riemannian_gradient"},
    {"manifold", "slow_retraction", "manifold.retraction", "falls as t^1.0, not t^2"},
    {"manifold", "chord_for_log", "manifold.exp_log", "log(x, exp(x, v)) = v"},
    {"manifold", "signed_distance", "manifold.distance", "distance(x, y) ="},
    {"manifold", "arc_cosine", "manifold.small_steps", "for |v| = 1e-11"},
    {"manifold", "overflow", "manifold.large_steps", "|v| = 1000 is not finite"},
    {"manifold", "half_angle", "manifold.representatives", "embed(x') = embed(x)"},
    {"manifold", "shrinking", "manifold.transport", "inner(transport(u)"},
    {"manifold", "long_basis", "manifold.basis", "orthonormal: the error is 3"},
    {"manifold", "reversed_inverse", "manifold.inverse_retraction", "inverse_retract"},
    {"manifold", "writes_radians", "manifold.layout", "read(write(y)) = y"},
    {"manifold", "stretching", "manifold.embedding", "keeps lengths"},
    {"manifold", "unweighted", "manifold.centroid", "linear in the weights"},
    {"manifold", "too_convex", "manifold.fused_sums", "least curvature"},
    {"manifold", "first_row_only", "manifold.batches", "log of a batch"},
    {"plane", "curved", "manifold.space_form", "stated sectional curvature"},
    {"loss", "overrun", "library.buffers", "evaluate: it wrote"},
    {"loss", "steep_gradient", "loss.gradient", "falls as t^1.0, not t^2"},
    {"loss", "stiff_hessian", "loss.hessian", "falls as t^2.0, not t^3"},
    {"loss", "too_convex", "loss.curvature", "least_curvature"},
    {"loss", "means", "loss.additivity", "7 shards"},
    {"loss", "unweighted", "loss.weights", "weight k"},
    {"loss", "uphill", "loss.job", "ends as"},
    {"strategy", "overrun", "library.buffers", "run: it wrote"},
    {"strategy", "one_step", "strategy.one_shard", "the optimum"},
    {"strategy", "unweighted", "strategy.unequal_shards", "9% of the rows"},
    {"strategy", "needs_shard_0", "strategy.empty_shards", ""},
    {"strategy", "reads_clock", "strategy.determinism", "two runs"},
    {"strategy", "swallows_errors", "strategy.failing_loss", "carried on"},
    {"strategy", "ignores_stop", "strategy.cancellation", "reported completed"}};

// Here the name is a change to the manifest.
const std::vector<Fault> faults_in_files = {
    {"", R"({"libraries": {"baseline": "unresolved.so"}})", "library.symbols", "defined_nowhere"},
    {"", R"({"libraries": {"baseline": "absent.so"}})", "library.symbols", "is missing"},
    {"", R"({"libraries": {"baseline": "future.so"}})", "library.abi", "the library says 99"},
    {"", R"({"libraries": {"baseline": "stray_export.so"}})", "library.exports", "stray_export"},
    {"", R"({"version": "2.0.0"})", "library.manifest", "says version"},
    {"", R"({"offers": ["geodesic/1"]})", "library.manifest", "goes unused"},
    {"", R"({"offers": ["transprot/1"]})", "library.extensions", "did you mean 'transport/1'"},
    {"", R"({"libraries": {"x86-64-v3": "shifted.so"}})", "library.variants", "v3 = baseline"}};

void expect_caught(const Path& plugin, const Fault& fault, const std::string& name) {
  const std::string limit = fault.outcome == "timed_out" ? " --timeout 0.2" : "";
  const Outcome outcome = check(plugin, "--json --only " + name + limit);
  ASSERT_EQ(outcome.status, 1) << fault.name << outcome.out << outcome.err;
  const Json verdict = outcome.result()["checks"][0];
  EXPECT_EQ(verdict["outcome"], fault.outcome) << fault.name;
  EXPECT_THAT(verdict["message"], HasSubstr(fault.message)) << fault.name;
}

TEST(Check, CatchesEachFaultInCode) {
  for (const Fault& fault : faults_in_code) {
    expect_caught(fixture("wrong_" + fault.kind), fault, fault.check + "/fault=" + fault.name);
  }
}

TEST(Check, CatchesEachFaultInFiles) {
  copy(fixture("wrong_manifold"), scratch() / "plugin");
  copy(binary_dir() / "tests/wrong", scratch() / "plugin");
  const Json manifest = with(json(read_text("plugin/manifest.json")), R"({"checks": [{}]})");
  for (const Fault& fault : faults_in_files) {
    if (fault.check == "library.variants" && manifork::cpu_level() == 0) continue;
    write_text("plugin/manifest.json", with(manifest, fault.name).dump());
    expect_caught("plugin", fault, fault.check);
  }
}

TEST(Check, HasAFaultForEveryCheckAndPassesWithoutIt) {
  std::set<std::string> caught;
  for (const auto& faults : {faults_in_code, faults_in_files}) {
    for (const Fault& fault : faults) caught.insert(fault.check);
  }
  for (const std::string kind : {"manifold", "plane", "loss", "strategy"}) {
    std::string faultless;
    for (const auto& line : parse_csv(check(fixture("wrong_" + kind), "--list").out)) {
      EXPECT_THAT(caught, testing::Contains(line[0].substr(0, line[0].find('/'))));
      if (line[0].find("fault=") == std::string::npos) faultless += " --only " + line[0];
    }
    const Outcome outcome = check(fixture("wrong_" + kind), faultless);
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  }
}

TEST(Check, AFailureGivesTheCommandThatRepeatsIt) {
  const auto verdict = [](const std::string& arguments) {
    return cli(arguments + " --json").result()["checks"][0];
  };
  const std::string arguments = "check wrong_manifold --only manifold.transport/fault=shrinking";
  const Json first = verdict(arguments + " --seed 5");
  EXPECT_EQ(verdict(first.value("repeat", "").substr(sizeof "manifork"))["message"],
            first["message"]);
  EXPECT_NE(verdict(arguments)["message"], first["message"]);
}

TEST(Check, WritesJUnitAndKeepsAPluginsPrintingOutOfItsJson) {
  const Outcome outcome =
      cli("check wrong_manifold --json --junit out.xml --only manifold.metric/fault=prints --only "
          "manifold.metric/fault=crashes --only manifold.embedding/fault=stretching --only "
          "library.variants/default");
  EXPECT_EQ(outcome.result()["checks"].size(), 4);
  EXPECT_THAT(outcome.err, HasSubstr("a line on standard output"));
  EXPECT_THAT(read_text("out.xml"),
              AllOf(HasSubstr(R"(tests="4" failures="1" errors="1" skipped="1")"),
                    HasSubstr("<failure message=\"embed keeps"), HasSubstr("&#60;= 1")));
}

TEST(Check, RefusesWhatItCannotCheck) {
  write_text("broken/manifest.json", "{");
  create_directory(scratch() / "empty");
  for (const auto& [arguments, message] : std::map<std::string, std::string>{
           {"broken", "manifest.json: parse error"},
           {"empty", "found no manifest.json"},
           {"spere", "did you mean 'sphere'"},
           {"sphere --only loss", "no check is selected"},
           {"'" + (source_dir() / "examples/torus").string() + "'", "use the built folder"}}) {
    const Outcome outcome = cli("check " + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

}  // namespace test::check
