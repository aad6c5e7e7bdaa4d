// ABI 1 is frozen.
#include "manifork/abi.h"

#include <regex>

#include "plugins/tables.hpp"
#include "shell.hpp"

namespace test::abi {

TEST(Abi, HasItsLayoutInCAndCppUnderGccAndClang) {
  for (const char* compiler :
       {"gcc -std=c11", "clang -std=c11", "g++ -x c++ -std=c++11", "clang++ -x c++ -std=c++20"}) {
    // Then each header alone, which must include what it uses.
    shell(fmt::format(R"(cd '{}/sdk/include'
        compile() {{ {} -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I . "$@"; }}
        compile ../../tests/sdk/abi_layout.c
        for header in manifork/abi/*.h; do echo "#include <$header>" >"$OLDPWD/${{header##*/}}.c"; done
        compile "$OLDPWD"/*.h.c)",
                      source_dir().string(), compiler));
  }
}

std::string without_blanks(std::string text) {
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return text;
}

// Offsets cannot see a changed parameter or constant.
TEST(Abi, EveryFrozenDeclarationStillBeginsItsCurrentOne) {
  const std::string current = without_blanks(shell(fmt::format(
      "cd '{}'\ngcc -w -E -dD -P -I . manifork/abi.h", (source_dir() / "sdk/include").string())));
  const std::string frozen = read_text(source_dir() / "tests/fixtures/frozen/abi1.h");
  const std::regex declaration(
      R"((typedef struct \w+|enum) \{[^}]*|#define \w+ ".*"|typedef [^{;]*;)");
  Index count = 0;
  for (std::sregex_iterator match(frozen.begin(), frozen.end(), declaration), end; match != end;
       ++match, ++count) {
    EXPECT_NE(current.find(without_blanks(match->str())), std::string::npos) << match->str();
  }
  EXPECT_GT(count, 70);
}

TEST(Abi, APluginBuiltFromTheFrozenHeadersRunsAndPasses) {
  const Json result = run({{"manifold", {{"name", "frozen"}, {"stretch", 3}}},
                           {"loss", "frechet"},
                           {"data", {{"path", write_text("x.csv", "1\n2\n3\n6\n")}}},
                           {"shards", 2}});
  EXPECT_NEAR(result["estimate"][0], 3, 1e-9);
  EXPECT_NEAR(result["loss"], 9 * 3.5, 1e-9);
  EXPECT_EQ(result["metrics"]["stretch"], 3);
  EXPECT_EQ(cli("check frozen").status, 0);
}

mf_status no_basis(const void*, const double*, double*, mf_error*) { return MF_FAILED; }

TEST(Abi, ATableFromBeforeItGrewHasNullsForWhatItLacks) {
  struct Grown {
    mf_basis_table first;
    decltype(&no_basis) added;
  } in_memory{{sizeof(mf_basis_table), &no_basis}, &no_basis};
  const manifork::PaddedTable older({MF_BASIS, &in_memory});
  EXPECT_EQ(static_cast<const Grown*>(older.data())->first.basis, &no_basis);
  EXPECT_EQ(static_cast<const Grown*>(older.data())->added, nullptr);

  in_memory.first.struct_size = sizeof in_memory;
  const manifork::PaddedTable newer({MF_BASIS, &in_memory});
  EXPECT_EQ(static_cast<const Grown*>(newer.data())->added, &no_basis);
}

TEST(Abi, ATableThatIsCutOrLacksAFunctionIsRefused) {
  const auto message = [](mf_basis_table table) {
    return refusal([&] { const manifork::PaddedTable padded({MF_BASIS, &table}); });
  };
  EXPECT_THAT(message({8, &no_basis}), HasSubstr("at least 16, in struct_size, found 8"));
  EXPECT_THAT(message({16, nullptr}), HasSubstr("function 1 of 1 is null"));
}

}  // namespace test::abi
