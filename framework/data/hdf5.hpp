// Datasets of HDF5 files.
#pragma once

#include <filesystem>
#include <string>

#include "data/hdf5_module/module.hpp"
#include "data/stored_array.hpp"

namespace manifork {

// The signature may follow a block of the writer's own, as in MATLAB's .mat files.
bool is_hdf5(std::string_view head);

class Hdf5Array {
 public:
  // `dataset` may be empty if the file has only one.
  Hdf5Array(const std::filesystem::path& path, const std::string& dataset);

  Index rows() const { return dataset_->extents[0]; }

  // Where the file holds the dataset as plain rows, they need no reading.
  std::optional<StoredArray> in_place(const std::filesystem::path& path,
                                      const std::shared_ptr<const DiskFile>& disk,
                                      bool streamed) const;

  // Reads just the rows [first, last).
  StoredArray slice(Index first, Index last) const;

 private:
  double bytes_of(Index rows) const;
  StoredArray lying_at(std::shared_ptr<const void> owner, const void* data, Index rows) const;

  std::unique_ptr<Hdf5File> file_;
  std::unique_ptr<Hdf5Dataset> dataset_;
};

}  // namespace manifork
