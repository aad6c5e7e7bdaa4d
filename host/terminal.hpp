// What a person sees on standard error.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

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

}  // namespace manifork
