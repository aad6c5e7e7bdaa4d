// A plugin's code, loaded and checked against its manifest.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "manifork/abi/plugin.h"
#include "plugins/manifest.hpp"
#include "support/error.hpp"

namespace boost::dll {
class shared_library;
}

namespace manifork {

class Library {
 public:
  // Loads the build for the highest level that does not exceed `cpu_level`.
  Library(const Manifest& manifest, int cpu_level);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  const Manifest& manifest() const { return manifest_; }
  std::string_view variant() const { return variant_; }

  // nullptr unless the manifest and the code both have it.
  const void* find(std::string_view table) const;

  template <class Table>
  const Table* find(std::string_view table) const {
    const auto* found = static_cast<const Table*>(find(table));
    if (found != nullptr && found->struct_size < sizeof(Table)) {
      throw input_error("plugin '{}': expected at least {} bytes in the table {}, found {}",
                        manifest_.name, sizeof(Table), table, found->struct_size);
    }
    return found;
  }

 private:
  const Manifest& manifest_;
  std::string_view variant_;
  std::unique_ptr<boost::dll::shared_library> code_;
  std::vector<mf_named_table> tables_;
};

}  // namespace manifork
