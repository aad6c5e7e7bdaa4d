// The command line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace manifork {

struct Arguments {
  std::string command;  // Empty if there is only `text` to print, such as the help.
  std::string text;
  std::string subject;  // The job file, the result's folder, the plugin or the generator.
  std::string out;
  std::string file;
  std::string given;
  int64_t top = 0;
  std::optional<int> threads;
  std::vector<std::string> overrides;
  std::vector<std::string> plugin_folders;
  std::vector<std::string> generator_options;
  uint64_t seed = 0;
  bool json = false;
};

// Throws an input error for a wrong command line.
Arguments parse_arguments(int argc, const char* const* argv);

}  // namespace manifork
