// The checks of `manifork check` as a GoogleTest suite, with a test for each check and case. Link
// to manifork::conformance, which defines MANIFORK_HOST, and write:
//
//   MANIFORK_CONFORMANCE_SUITE(Torus, "build/torus");
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <sstream>
#include <string>
#include <vector>

namespace mf::conformance {

struct Answer {
  bool success;
  std::string text;
};

// The host runs each check, so that a crash or a hang fails one test and spares the rest.
inline Answer ask_host(const std::vector<std::string>& words) {
  std::string command;
  for (const std::string& word : words) {
    command += " '";
    for (const char letter : word) command += letter == '\'' ? R"('\'')" : std::string(1, letter);
    command += "'";
  }
  std::FILE* output = popen((command + " 2>&1").c_str(), "r");
  if (output == nullptr) return {false, "cannot start" + command};
  std::string text;
  for (int letter = 0; (letter = std::fgetc(output)) != EOF;) text += static_cast<char>(letter);
  return {pclose(output) == 0, text};
}

// If the plugin cannot be listed, one group, whose test then fails with the reason.
inline std::vector<std::string> checks_of(const std::string& folder) {
  const Answer listed = ask_host({MANIFORK_HOST, "check", folder, "--list"});
  if (!listed.success) return {"library"};
  std::vector<std::string> names;
  std::istringstream lines(listed.text);
  for (std::string name; std::getline(lines, name);) names.push_back(name);
  return names;
}

inline std::string test_name(const testing::TestParamInfo<std::string>& check) {
  std::string name = check.param;
  std::replace_if(
      name.begin(), name.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; },
      '_');
  return name;
}

inline void expect_to_pass(const std::string& folder, const std::string& check) {
  const Answer answer = ask_host({MANIFORK_HOST, "check", folder, "--only", check, "--verbose"});
  ASSERT_TRUE(answer.success) << answer.text;
  if (answer.text.rfind("skipped", 0) == 0) GTEST_SKIP() << answer.text;
}

}  // namespace mf::conformance

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument names a type.
#define MANIFORK_CONFORMANCE_SUITE(Suite, folder)                                 \
  using Suite = testing::TestWithParam<std::string>;                              \
  TEST_P(Suite, Passes) { mf::conformance::expect_to_pass(folder, GetParam()); }  \
  INSTANTIATE_TEST_SUITE_P(Conformance, Suite,                                    \
                           testing::ValuesIn(mf::conformance::checks_of(folder)), \
                           mf::conformance::test_name)
// NOLINTEND(bugprone-macro-parentheses)
