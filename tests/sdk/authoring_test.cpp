// The templates, the tutorial's torus, the schema, and the docs that are made from the code.
#include <algorithm>
#include <numbers>

#include "shell.hpp"

namespace test::authoring {

std::string built(const std::string& language) {
  return fmt::format(" '{}/tests/examples/{}'", binary_dir().string(), language);
}

TEST(New, EachProjectPassesAndItsJobGivesOneAnswerInCAndCpp) {
  for (const char* kind : {"manifold", "loss", "strategy"}) {
    std::vector<Vector> estimates;
    for (const char* language : {"c", "cpp"}) {
      // Under the template's own name, the project's source is what the build has compiled.
      const std::string name = fmt::format("my_{}", kind);
      remove_all(scratch() / name);
      ASSERT_EQ(cli(fmt::format("new {} {} --lang {}", kind, name, language)).status, 0);
      EXPECT_EQ(
          read_text(fmt::format("{0}/{0}.{1}", name, language)),
          read_text(source_dir() / fmt::format("sdk/templates/{}/plugin.{}", kind, language)));
      const Outcome checked = cli(fmt::format("check {}/{}", built(language), name));
      EXPECT_EQ(checked.status, 0) << checked.out << checked.err;
      const Outcome ran = cli(fmt::format("run {}/job.json --plugins {}", name, built(language)));
      ASSERT_EQ(ran.status, 0) << ran.err;
      estimates.push_back(numbers(ran.result()["estimate"]));
    }
    EXPECT_LT(gap(estimates[0], estimates[1]), 1e-7) << kind;
  }
}

TEST(New, RefusesBadWordsAndKeepsAnExistingFolder) {
  write_text("taken/notes", "mine");
  for (const auto& [arguments, message] :
       std::map<std::string, std::string>{{"manifod a", "did you mean 'manifold'"},
                                          {"loss a --lang rust", "unknown language"},
                                          {"loss ../a", "expected a letter"},
                                          {"loss taken", "already exists"}}) {
    const Outcome outcome = cli("new " + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
  EXPECT_FALSE(exists(scratch() / "a"));
}

TEST(Tutorial, TheTorusIsShortAndFindsTheMeanAcrossItsSeam) {
  const Path torus = source_dir() / "examples/torus";
  EXPECT_LE(std::ranges::count(read_text(torus / "torus.cpp"), '\n'), 60);

  const auto rows = parse_csv(read_text(torus / "angles.csv"));
  Vector mean = Vector::Zero(2);
  for (size_t i = 1; i < rows.size(); ++i) {
    const double phi = std::stod(rows[i][0]);
    mean += Eigen::Vector2d(phi < 0 ? phi + 2 * std::numbers::pi : phi, std::stod(rows[i][1]));
  }
  mean /= static_cast<double>(rows.size() - 1);
  for (const char* strategy : {"ilea", "allreduce", "naive"}) {
    const Outcome outcome = cli(fmt::format("run '{}/job.json' --set strategy={} --plugins {}",
                                            torus.string(), strategy, built("cpp")),
                                strategy == std::string("ilea") ? 2 : 0);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_LT(gap(numbers(outcome.result()["estimate"]), mean), 1e-8) << strategy;
    EXPECT_NEAR(outcome.result()["uncertainty"]["radius"], 0.1, 0.03) << strategy;
  }
}

TEST(Docs, ShowTheCodeThatIsCompiled) {
  for (const auto& [page, file] : std::vector<std::pair<std::string, std::string>>{
           {"writing-plugins", "examples/torus/torus.cpp"},
           {"writing-plugins", "examples/torus/manifest.json"},
           {"writing-plugins", "examples/torus/job.json"},
           {"writing-losses", "sdk/templates/loss/plugin.cpp"},
           {"writing-strategies", "sdk/templates/strategy/plugin.cpp"},
           {"checking-plugins", "examples/torus/conformance.cpp"},
           {"install", "examples/in_memory/main.cpp"}}) {
    const std::string code = read_text(source_dir() / file);
    EXPECT_TRUE(!code.empty() &&
                read_text(source_dir() / "docs" / (page + ".md")).find(code) != std::string::npos)
        << page << " does not show " << file;
  }
}

TEST(Docs, ThePluginReferenceIsCurrent) {
  EXPECT_TRUE(cli("plugins --markdown", 0, "env MANIFORK_PLUGIN_PATH=").out ==
              read_text(source_dir() / "docs/plugin-reference.md"))
      << "run ./dev reference";
}

TEST(Schema, HasEachInstalledPluginWithItsOptionsAndNoOthers) {
  const Json schema = cli("schema --plugins" + built("cpp")).result();
  const auto form = [&](const char* kind, const char* name) {
    for (const Json& one : schema["definitions"][kind]["anyOf"]) {
      if (one.value(Json::json_pointer("/properties/name/const"), "") == name) return one;
    }
    return Json::object();
  };
  EXPECT_EQ(form("loss", "my_loss")["properties"]["scale"]["default"], 1);
  EXPECT_EQ(form("manifold", "torus")["additionalProperties"], false);
  EXPECT_EQ(form("strategy", "wasp")["properties"]["combiner"]["const"], "wasserstein");
  EXPECT_EQ(schema["properties"]["test"]["properties"]["path"],
            schema["properties"]["data"]["properties"]["path"]);
  EXPECT_EQ(schema["additionalProperties"], false);
}

}  // namespace test::authoring
