// NumPy's .npy format.
#pragma once

#include <string>
#include <vector>

#include "data/stored_array.hpp"

namespace manifork {

inline bool is_npy(const FileBytes& file) { return file.view().starts_with("\x93NUMPY"); }

// The array where it lies in the mapped file.
StoredArray open_npy(const FileBytes& file);

// The bytes that precede an array of native doubles in row-major order.
std::string npy_header(const std::vector<Index>& extents);

}  // namespace manifork
