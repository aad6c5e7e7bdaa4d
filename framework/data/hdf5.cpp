#include "data/hdf5.hpp"

#include <boost/dll/shared_library.hpp>
#include <span>

#include "manifork/memory.hpp"
#include "plugins/registry.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

Hdf5File* open_hdf5(const std::filesystem::path& path) {
  // Never unloaded, since libhdf5 cleans up when the process exits.
  static const auto* const library = [] {
    try {
      return new boost::dll::shared_library(installation_prefix() / "lib/manifork/hdf5.so",
                                            boost::dll::load_mode::rtld_now);
    } catch (const std::exception& error) {
      throw run_error("cannot load the reader of HDF5: {}", error.what());
    }
  }();
  return library->get<decltype(manifork_open_hdf5)>("manifork_open_hdf5")(path.c_str());
}

}  // namespace

bool is_hdf5(std::string_view head) {
  for (size_t offset = 0; offset < head.size(); offset = std::max<size_t>(512, 2 * offset)) {
    if (head.substr(offset).starts_with("\x89HDF\r\n\x1a\n")) return true;
  }
  return false;
}

Hdf5Array::Hdf5Array(const std::filesystem::path& path, const std::string& dataset)
    : file_(open_hdf5(path)) {
  if (!dataset.empty()) dataset_ = file_->open(dataset);
  if (!dataset_) {
    const std::vector<std::string> names = file_->datasets();
    if (dataset.empty() && names.size() == 1) dataset_ = file_->open(names[0]);
    if (!dataset_ && dataset.empty()) {
      throw input_error("the file has {}, so data.dataset must name one{}",
                        counted(std::ssize(names), "dataset"), suggest("", names));
    }
    if (!dataset_) {
      throw input_error("data.dataset: no dataset {}{}", in_quotes(dataset),
                        suggest(dataset, names));
    }
  }
  if (dataset_->extents.empty()) throw input_error("expected an array, found a single number");
}

double Hdf5Array::bytes_of(Index rows) const {
  double bytes = static_cast<double>(rows) * (dataset_->floats ? sizeof(float) : sizeof(double));
  for (const Index extent : std::span(dataset_->extents).subspan(1))
    bytes *= static_cast<double>(extent);
  return bytes;
}

StoredArray Hdf5Array::lying_at(std::shared_ptr<const void> owner, const void* data,
                                Index rows) const {
  std::vector<Index> extents = dataset_->extents;
  extents[0] = rows;
  double bytes = dataset_->floats ? sizeof(float) : sizeof(double);
  std::vector<Index> strides(extents.size());
  for (size_t axis = extents.size(); axis-- > 0;) {
    strides[axis] = static_cast<Index>(std::clamp(bytes, 0.0, 0x1p30));
    bytes *= static_cast<double>(extents[axis]);
  }
  return StoredArray::in_place(std::move(owner), data, dataset_->floats ? "=f4" : "=f8", extents,
                               strides);
}

std::optional<StoredArray> Hdf5Array::in_place(const std::filesystem::path& path,
                                               const std::shared_ptr<const DiskFile>& disk,
                                               bool streamed) const {
  const Index offset = dataset_->offset;
  if (offset < 0 ||
      static_cast<double>(offset) + bytes_of(rows()) > static_cast<double>(disk->size())) {
    return std::nullopt;
  }
  if (streamed) {
    StoredArray array = lying_at(nullptr, nullptr, rows());
    array.cells = array.cells.on_disk(disk, offset);
    return array;
  }
  const FileBytes file(path);
  StoredArray array = lying_at(file.owner(), file.view().data() + offset, rows());
  array.file = file;
  return array;
}

StoredArray Hdf5Array::slice(Index first, Index last) const {
  const double bytes = bytes_of(last - first);
  require_memory(bytes, "its rows");
  const std::shared_ptr<std::byte[]> values = mf::allocate<std::byte>(static_cast<Index>(bytes));
  StoredArray array = lying_at(values, values.get(), last - first);
  array.first_row = first;
  if (last > first) dataset_->read(first, last - first, values.get());
  return array;
}

}  // namespace manifork
