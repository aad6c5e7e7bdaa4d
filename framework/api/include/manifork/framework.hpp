// Runs a job inside your own program, on arrays in memory. Link to manifork::framework.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace manifork {

// Row-major numbers, which are read where they lie until run_job returns.
struct ArrayView {
  std::span<const double> values;
  std::vector<std::size_t> shape;         // {rows}, {rows, columns}, or {rows, a, b} for matrices.
  std::vector<std::string> columns = {};  // Names for the job to use; positions need none.
};

struct JobInputs {
  std::vector<ArrayView> data = {};  // In place of data.path. Several are treated as files are.
  std::vector<ArrayView> test = {};  // In place of test.path.
  int threads = 0;                   // 0 for every core that the process may use.
  std::vector<std::filesystem::path> plugins = {};  // Searched before the installed ones.
  std::filesystem::path out = {};                   // As --out does, if it is not empty.
};

struct JobResult {
  std::string status;
  bool finished = false;         // False if the run stopped short, with its best point so far.
  std::vector<double> estimate;  // Row-major, in the data's layout; with groups, a row for each.
  std::vector<std::size_t> shape;
  std::string json;  // The whole result, as `manifork run` prints it.
};

// `job` is the text of a job file, with paths relative to the working folder. It runs in this
// process alone, and leaves MPI and signals to the program. Throws std::invalid_argument if the
// job, the data or a plugin is wrong, and std::runtime_error if the run fails.
__attribute__((visibility("default"))) JobResult run_job(std::string_view job,
                                                         const JobInputs& inputs = {});

}  // namespace manifork
