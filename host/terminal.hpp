// What a person sees on standard error.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "run/result.hpp"
#include "support/progress.hpp"

namespace manifork {

// While it lives, keeps one line up to date on a terminal. Short work shows nothing.
class ProgressLine {
 public:
  ProgressLine(const Progress& progress, bool wanted);

 private:
  std::jthread thread_;
};

std::string summarise(const Result& result);

// Columns padded to one width: the first and the last to the left, the others to the right.
std::string aligned(const std::vector<std::vector<std::string>>& rows);

}  // namespace manifork
