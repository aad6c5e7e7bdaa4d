#include "module.hpp"

#include <hdf5.h>

#include "manifork/error.hpp"

namespace manifork {
namespace {

// Passes on a result, or throws the library's innermost message, which is the one with the cause.
template <class Result>
Result checked(Result result) {
  if (result >= 0) return result;
  std::string cause;
  const H5E_walk2_t keep = [](unsigned /*depth*/, const H5E_error2_t* error, void* text) {
    *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep, &cause);
  throw mf::bad_input("cannot read the HDF5 file: ", cause);
}

class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }

  hid_t operator*() const { return id_; }

 private:
  hid_t id_;
};

class OpenDataset final : public Hdf5Dataset {
 public:
  OpenDataset(hid_t id, hid_t file) : dataset_(id) {
    const Handle type(H5Dget_type(id));
    const H5T_class_t kind = H5Tget_class(*type);
    if (kind != H5T_FLOAT && kind != H5T_INTEGER) {
      throw mf::bad_input("expected a dataset of floats or integers, found one of ",
                          kind == H5T_COMPOUND ? "records"
                          : kind == H5T_STRING ? "texts"
                                               : "another type");
    }
    floats = H5Tget_size(*type) <= (kind == H5T_FLOAT ? 4U : 2U);
    const Handle space(H5Dget_space(id));
    shape_.resize(checked(H5Sget_simple_extent_ndims(*space)));
    checked(H5Sget_simple_extent_dims(*space, shape_.data(), nullptr));
    extents.assign(shape_.begin(), shape_.end());
    // There is no address for chunks or external storage, and a link may lead to another file.
    const haddr_t address = H5Dget_offset(id);
    if (address != HADDR_UNDEF && H5Dget_storage_size(id) > 0 &&
        file_number(id) == file_number(file) && H5Tequal(*type, memory_type()) > 0) {
      offset = static_cast<std::ptrdiff_t>(address);
    }
  }

  void read(std::ptrdiff_t first, std::ptrdiff_t count, void* out) const override {
    std::vector<hsize_t> corner(shape_.size());
    std::vector<hsize_t> size = shape_;
    corner[0] = first;
    size[0] = count;
    const Handle slice(H5Dget_space(*dataset_));
    checked(
        H5Sselect_hyperslab(*slice, H5S_SELECT_SET, corner.data(), nullptr, size.data(), nullptr));
    const Handle memory(H5Screate_simple(static_cast<int>(size.size()), size.data(), nullptr));
    checked(H5Dread(*dataset_, memory_type(), *memory, *slice, H5P_DEFAULT, out));
  }

 private:
  hid_t memory_type() const { return floats ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE; }

  static unsigned long file_number(hid_t object) {
    H5O_info_t info{};
    checked(H5Oget_info2(object, &info, H5O_INFO_BASIC));
    return info.fileno;
  }

  Handle dataset_;
  std::vector<hsize_t> shape_;
};

class OpenFile final : public Hdf5File {
 public:
  explicit OpenFile(hid_t id) : file_(id) {}

  std::vector<std::string> datasets() const override {
    std::vector<std::string> names;
    const auto add = [](hid_t /*group*/, const char* name, const auto* object, void* list) {
      if (object->type == H5O_TYPE_DATASET) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(name);
      }
      return 0;
    };
    checked(H5Ovisit2(*file_, H5_INDEX_NAME, H5_ITER_INC, add, &names, H5O_INFO_BASIC));
    return names;
  }

  std::unique_ptr<Hdf5Dataset> open(const std::string& name) const override {
    const hid_t id = H5Dopen2(*file_, name.c_str(), H5P_DEFAULT);
    return id < 0 ? nullptr : std::make_unique<OpenDataset>(id, *file_);
  }

 private:
  Handle file_;
};

}  // namespace
}  // namespace manifork

manifork::Hdf5File* manifork_open_hdf5(const char* path) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return new manifork::OpenFile(H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT));
}
