// What the tests share: scratch files, and ways to run a job.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "manifork/manifold.hpp"
#include "support/json.hpp"

namespace test {

using manifork::Json;
using mf::Batch;
using mf::Index;
using mf::Vector;
using testing::AllOf;
using testing::HasSubstr;
using Path = std::filesystem::path;

inline Json json(std::string_view text) { return manifork::parse_json(text); }

// The job with the keys of `changes` merged in; null removes a key.
Json with(Json job, std::string_view changes);

// Nested lists, flattened row by row.
Vector numbers(const Json& value);

// The greatest difference of two entries; infinite if the sizes differ or one is NaN.
double gap(const Vector& a, const Vector& b);

Batch normal_rows(Index rows, Index columns, uint64_t seed);

// A folder of the running test's own, which is removed when the program ends.
Path scratch();
std::string write_text(const std::string& name, std::string_view text);
std::string write_npy(const std::string& name, const Batch& rows, std::vector<Index> extents = {});
std::string read_text(const Path& path);

// The rows of a generator, such as {"name": "von_mises_fisher", "rows": 9}.
Batch generated(const Json& generator, uint64_t seed = 0);

// Runs a job in this process, with paths relative to scratch(). Errors are thrown.
Json run(const Json& job, int threads = 2);

// The message of the input error that the work must throw.
std::string refusal(const std::function<void()>& work);
std::string refusal(const Json& job);

struct Outcome {
  int status;
  std::string out;
  std::string err;

  Json result() const { return json(out); }
};

// Runs the host in scratch(), under mpirun if `ranks` is positive. `before` goes in front of the
// program, as "env NAME=VALUE" does.
Outcome cli(const std::string& arguments, int ranks = 0, const std::string& before = "");
Outcome cli_run(const Json& job, int ranks = 0, const std::string& arguments = "");

// A manifold plugin, as a loss would be given it. It lives until the program ends.
mf::Manifold manifold(const Json& choice, const mf::Shape& row);

// CSV with no quoted commas, as rows of fields; the header is row 0.
std::vector<std::vector<std::string>> parse_csv(const std::string& text);

Path source_dir();
Path binary_dir();

// Real data and reference answers that are kept beside the checkout, where they exist.
Path reference_file(const std::string& name);
Json expected(const std::string& data_set);

}  // namespace test

#define SKIP_WITHOUT_REFERENCE_DATA()                 \
  if (!exists(test::reference_file("expected.json"))) \
  GTEST_SKIP() << "the reference data are absent"
