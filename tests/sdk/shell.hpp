#pragma once

#include <fmt/core.h>

#include "support/support.hpp"

namespace test {

// Runs a script in scratch(), stopping at its first error, and returns all that it printed.
inline std::string shell(const std::string& script) {
  write_text("script.sh", script);
  const std::string command =
      fmt::format("cd '{}' && bash -e script.sh >log 2>&1", scratch().string());
  EXPECT_EQ(std::system(command.c_str()), 0) << script << "\n" << read_text("log");
  return read_text("log");
}

}  // namespace test
