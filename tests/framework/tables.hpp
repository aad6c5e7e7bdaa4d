// The Euclidean mean of a table tells which numbers were read.
#pragma once

#include <fmt/format.h>

#include "support/support.hpp"

namespace test::tables {

inline Json job_for(const std::string& file, std::string_view data = "{}") {
  Json job = {{"manifold", "euclidean"}, {"loss", "frechet"}, {"data", json(data)}};
  job["data"]["path"] = file;
  return job;
}

inline Json read(std::string_view text, std::string_view data = "{}") {
  return run(job_for(write_text("t.csv", text), data));
}

inline std::string refuse(std::string_view text, std::string_view data = "{}") {
  return refusal(job_for(write_text("t.csv", text), data));
}

// Of the rows (1.5, 2), (2.5, -20) and (3.5, 6).
inline void expect_clean_result(const Json& result, std::string_view form) {
  EXPECT_EQ(result["rows"], 3) << form;
  EXPECT_LT(gap(numbers(result["estimate"]), Vector{{2.5, -4}}), 1e-14) << form;
}

inline void shell(const std::string& command) {
  ASSERT_EQ(std::system(fmt::format("cd '{}' && {}", scratch().string(), command).c_str()), 0);
}

template <class T>
std::string npy(const std::string& type, bool by_column, const std::string& shape,
                const std::vector<T>& values) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n",
                                         type, by_column ? "True" : "False", shape);
  std::string bytes =
      fmt::format("\x93NUMPY\x01{0}{1}{0}{2}", '\0', static_cast<char>(header.size()), header);
  const size_t start = bytes.size();
  bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  for (size_t cell = start; type[0] == '>' && cell < bytes.size(); cell += sizeof(T)) {
    std::reverse(&bytes[cell], &bytes[cell + sizeof(T)]);
  }
  return write_text("t.npy", bytes);
}

}  // namespace test::tables
