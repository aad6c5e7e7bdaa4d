// Applies a saved result to new rows.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "run/session.hpp"

namespace manifork {

struct PredictionRequest {
  std::filesystem::path folder;
  std::filesystem::path rows;   // Empty with `top`.
  std::filesystem::path given;  // Further rows with their targets; may be empty.
  Index top = 0;
  Json keys = Json::object();  // As in a job's "data", in place of the saved job's.
};

// Hands CSV to `write` a piece at a time, so that memory does not grow with the output.
void predict(const PredictionRequest& request, Session& session,
             const std::function<void(std::string_view)>& write);

}  // namespace manifork
