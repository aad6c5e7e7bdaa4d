// The part of manifork that links libhdf5. That library brings dozens of others with it, which
// would double the time of a small job, so it is loaded only for an HDF5 file.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace manifork {

class Hdf5Dataset {
 public:
  virtual ~Hdf5Dataset() = default;

  // The rows [first, first + count), as floats or else as doubles.
  virtual void read(std::ptrdiff_t first, std::ptrdiff_t count, void* out) const = 0;

  std::vector<std::ptrdiff_t> extents;
  bool floats = false;
  std::ptrdiff_t offset = -1;  // Where the file holds them just as read() gives them, if it does.
};

class Hdf5File {
 public:
  virtual ~Hdf5File() = default;

  // The paths of all datasets, without a leading slash.
  virtual std::vector<std::string> datasets() const = 0;

  // Null if there is none of that name.
  virtual std::unique_ptr<Hdf5Dataset> open(const std::string& name) const = 0;
};

}  // namespace manifork

// The caller owns the result. This and the methods above throw mf::Error.
extern "C" manifork::Hdf5File* manifork_open_hdf5(const char* path);
