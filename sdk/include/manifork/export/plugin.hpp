// The entry point of a C++ plugin.
#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "manifork/abi/plugin.h"
#include "manifork/arrays.hpp"
#include "manifork/error.hpp"

namespace mf {

class Tables {
 public:
  Tables() = default;

  Tables(std::initializer_list<Tables> parts) {
    for (const Tables& part : parts) {
      // One by one, since g++ 12 warns in error of an overflow in a range insert.
      for (const mf_named_table& entry : part.entries_) entries_.push_back(entry);
    }
  }

  template <class Table, auto... functions>
  void add(const char* name) {
    static constexpr Table table{sizeof(Table), functions...};
    entries_.push_back({name, &table});
  }

  const void* find(std::string_view name) const {
    for (const mf_named_table& entry : entries_) {
      if (name == entry.name) return entry.table;
    }
    return nullptr;
  }

  mf_plugin describe(const char* name, const char* version) const {
    return {sizeof(mf_plugin), MF_ABI_VERSION,       name,
            version,           std::ssize(entries_), entries_.data()};
  }

 private:
  std::vector<mf_named_table> entries_;
};

namespace detail {

template <class Instance>
void destroy(void* self) {
  delete static_cast<Instance*>(self);
}

// A caller's array. A result of the wrong length is an error, not a write past its end.
struct Output {
  double* values;
  Index size;

  void operator<<(VectorView result) const {
    if (result.size() != size) {
      throw failure("the plugin returned ", result.size(), " numbers where ", size, " belong");
    }
    VectorSpan(values, size) = result;
  }
};

}  // namespace detail
}  // namespace mf

// Exports what mf::manifold, mf::loss, mf::strategy and mf::generator return. The build takes the
// name and the version from the manifest.
#define MF_PLUGIN(...)                                                                  \
  extern "C" const mf_plugin* mf_plugin_entry(uint32_t host_abi_version) {              \
    static const mf::Tables tables{__VA_ARGS__};                                        \
    static const mf_plugin plugin = tables.describe(MF_PLUGIN_NAME, MF_PLUGIN_VERSION); \
    return host_abi_version >= MF_ABI_VERSION ? &plugin : nullptr;                      \
  }
