// What a stranger does with an installed tree, after it has moved.
#include "shell.hpp"

namespace test::install {

TEST(Install, AMovedTreeRunsJobsAndBuildsAPluginAndAProgram) {
  if (SANITIZED != 0) GTEST_SKIP() << "what links to a sanitized tree must be sanitized too";
  shell(fmt::format("'{}' --install '{}' --prefix first\nmv first 'moved tree'", CMAKE,
                    binary_dir().string()));
  const auto as_user = [](const std::string& script) {
    return shell(
        fmt::format("unset MANIFORK_PLUGIN_PATH\ntree=\"$PWD/moved tree\"\n"
                    "PATH=\"$tree/bin:$PATH\"\ncmake() {{ '{}' \"$@\"; }}\n{}",
                    CMAKE, script));
  };
  EXPECT_THAT(as_user(R"(manifork run "$tree/share/manifork/examples/airports.json")"),
              AllOf(HasSubstr("converged"), HasSubstr("moved tree/lib/manifork/plugins/sphere")));
  EXPECT_EQ(as_user(fmt::format(R"(grep -rlF -e '{}' -e '{}' "$tree/lib/cmake" || true)",
                                source_dir().string(), binary_dir().string())),
            "");

  EXPECT_THAT(as_user(R"(manifork new manifold ratios --lang c
                         cd ratios
                         cmake -S . -B build -DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON
                         cmake --build build
                         manifork check build/ratios
                         cmake --install build
                         manifork run job.json)"),
              HasSubstr("moved tree/lib/manifork/plugins/ratios\""));
  // Of two with one name the earlier in the search runs, and the result says which.
  EXPECT_THAT(as_user(R"(mkdir mine
                         cp -r ratios/build/ratios mine
                         MANIFORK_PLUGIN_PATH=mine manifork run ratios/job.json)"),
              HasSubstr("/mine/ratios\""));

  EXPECT_THAT(as_user(R"(cmake -S "$tree/share/manifork/examples/in_memory" -B program
                         cmake --build program
                         program/in_memory)"),
              HasSubstr("converged at longitude -175.0000"));

  EXPECT_THAT(as_user(R"(cat "$tree/share/man/man1/manifork.1")"),
              AllOf(HasSubstr(".SS \\&check [PATH]"), HasSubstr("\\-\\-junit FILE")));
  EXPECT_EQ(as_user(R"(source "$tree/share/bash-completion/completions/manifork.bash"
                       COMP_WORDS=(manifork run --res)
                       COMP_CWORD=2
                       _manifork
                       echo "${COMPREPLY[@]}")"),
            "--resume\n");
}

}  // namespace test::install
