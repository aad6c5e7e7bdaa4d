#include "job/paths.hpp"

#include <glob.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cstring>

#include "support/text.hpp"

namespace manifork {
namespace {

namespace fs = std::filesystem;

constexpr const char* rank_mark = "{rank}";

// The files that a path names, with numbers in their names in numerical order.
std::vector<fs::path> expand(const fs::path& folder, const std::string& pattern) {
  const fs::path path = folder / pattern;
  std::error_code unreadable;
  if (pattern.find_first_of("*?[") == std::string::npos || exists(path, unreadable)) return {path};
  std::string literal_folder;
  for (const char letter : folder.string()) {
    if (std::strchr("*?[\\", letter) != nullptr) literal_folder += '\\';
    literal_folder += letter;
  }
  glob_t found{};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only its expansion of ~ is unsafe.
  glob((fs::path(literal_folder) / pattern).c_str(), GLOB_NOSORT, nullptr, &found);
  std::vector<fs::path> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  if (files.empty()) throw input_error("no file matches {}", path.string());
  std::ranges::sort(files, [](const fs::path& a, const fs::path& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return files;
}

std::vector<fs::path> expand_all(const fs::path& folder, const std::vector<std::string>& patterns) {
  std::vector<fs::path> files;
  for (const std::string& pattern : patterns) {
    for (const fs::path& file : expand(folder, pattern)) files.push_back(file);
  }
  std::vector<fs::path> sorted(files.size());
  std::ranges::transform(files, sorted.begin(),
                         [](const fs::path& file) { return absolute(file).lexically_normal(); });
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    throw input_error("{} is listed twice", twice->string());
  }
  return files;
}

}  // namespace

void resolve_paths(Json& path, const fs::path& folder, DataRequest& request) {
  const std::vector<std::string> patterns = path.is_array() ? path : Json::array({path});
  for (const std::string& pattern : patterns) {
    if (pattern.empty() || pattern.find('\0') != std::string::npos) {
      throw input_error("expected the name of a file, found {}", in_quotes(pattern));
    }
  }
  const auto marked = std::ranges::count_if(patterns, [](const std::string& pattern) {
    return pattern.find(rank_mark) != std::string::npos;
  });
  if (marked == 0) {
    request.files = expand_all(folder, patterns);
  } else if (marked == std::ssize(patterns)) {
    for (const std::string& pattern : patterns) request.files.push_back(folder / pattern);
    request.files_of_rank = [=](int rank) {
      std::vector<std::string> own = patterns;
      for (std::string& pattern : own) boost::replace_all(pattern, rank_mark, std::to_string(rank));
      return expand_all(folder, own);
    };
  } else {
    throw input_error("expected {} in every path or in none", rank_mark);
  }
  path = Json::array();
  for (const fs::path& file : request.files) path.push_back(absolute(file).string());
  if (path.size() == 1) path = Json(path[0]);
}

}  // namespace manifork
