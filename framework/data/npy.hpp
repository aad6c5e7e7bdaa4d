// NumPy's .npy format.
#pragma once

#include <string>
#include <vector>

#include "data/stored_array.hpp"

namespace manifork {

inline bool is_npy(std::string_view head) { return head.starts_with("\x93NUMPY"); }

// The array where it lies in the mapped file.
StoredArray open_npy(const FileBytes& file);

// The same, but read from the disk at each use, so that it takes no memory.
StoredArray stream_npy(const std::shared_ptr<const DiskFile>& file);

// The bytes that precede an array of native doubles in row-major order.
std::string npy_header(const std::vector<Index>& extents);

}  // namespace manifork
