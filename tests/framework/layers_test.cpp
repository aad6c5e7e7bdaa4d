// Dependencies point one way: host -> framework -> sdk <- plugins.
#include <regex>

#include "support/support.hpp"

namespace test::layers {

// Each match's first group in the C and C++ sources below a folder, with its file.
std::vector<std::pair<Path, std::string>> matches(const std::string& folder,
                                                  const std::string& pattern) {
  const std::regex wanted(pattern);
  std::vector<std::pair<Path, std::string>> found;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_dir() / folder)) {
    const std::string type = entry.path().extension();
    if (type != ".h" && type != ".hpp" && type != ".c" && type != ".cpp") continue;
    const std::string text = read_text(entry.path());
    for (std::sregex_iterator match(text.begin(), text.end(), wanted), end; match != end; ++match) {
      found.emplace_back(entry.path(), (*match)[1]);
    }
  }
  return found;
}

TEST(Layers, EachIncludesOnlyItsOwnHeadersAndThoseBelow) {
  for (const std::string layer : {"sdk", "plugins", "framework", "host"}) {
    const auto includes = matches(layer, "#include \"([^\"]*)\"");
    EXPECT_FALSE(includes.empty());
    for (const auto& [file, header] : includes) {
      const bool uses_framework = layer == "framework" || layer == "host";
      const bool generated = header.ends_with(".schema.hpp");
      EXPECT_TRUE(header.find("..") == std::string::npos &&
                  (exists(source_dir() / "sdk/include" / header) ||
                   exists(file.parent_path() / header) ||
                   (uses_framework && (generated || exists(source_dir() / "framework" / header)))))
          << file << " includes " << header;
    }
  }
}

TEST(Layers, OnlyTheFrameworkUsesMpiAndThreads) {
  const std::string pattern = "#include <(mpi\\.h|boost/mpi|tbb/|omp\\.h|thread>)";
  EXPECT_THAT(matches("plugins", pattern), testing::IsEmpty());
  EXPECT_THAT(matches("sdk", pattern), testing::IsEmpty());
  EXPECT_THAT(matches("framework", pattern), testing::Not(testing::IsEmpty()));
}

TEST(Layers, TheFrameworkNamesNoPlugin) {
  std::string names;
  for (const auto& entry :
       std::filesystem::directory_iterator(binary_dir() / "lib/manifork/plugins")) {
    names += (names.empty() ? "" : "|") + entry.path().filename().string();
  }
  for (const auto& [file, line] : matches("framework", "\n([^/\n]*\"(" + names + ")\")")) {
    ADD_FAILURE() << file << ": " << line;
  }
}

TEST(Layers, EveryPluginLibraryExportsOneSymbol) {
  const std::string command = "nm -D --defined-only --format=just-symbols '" +
                              binary_dir().string() +
                              "'/lib/manifork/plugins/*/*.so | grep -v -e : -e '^$' | sort -u >'" +
                              (scratch() / "symbols").string() + "'";
  ASSERT_EQ(std::system(command.c_str()), 0);
  EXPECT_EQ(read_text("symbols"), "mf_plugin_entry\n");
}

}  // namespace test::layers
