// A plugin's code, loaded and checked against its manifest.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "manifork/abi/plugin.h"
#include "plugins/manifest.hpp"
#include "plugins/tables.hpp"
#include "support/error.hpp"

namespace boost::dll {
class shared_library;
}

namespace manifork {

// The core table of its kind, those that it offers, and its generators.
std::vector<std::string> promised_tables(const Manifest& manifest);

// Throws if the file is missing, cut short, or needs a symbol that nothing defines.
std::shared_ptr<boost::dll::shared_library> open_library(const std::filesystem::path& path);

// What the library answers a host of that version; nullptr if it declines.
const mf_plugin* ask_for_descriptor(const boost::dll::shared_library& code, uint32_t host_version);

class Library {
 public:
  // Loads the build for the highest level that does not exceed `cpu_level`.
  Library(const Manifest& manifest, int cpu_level);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() = default;

  const Manifest& manifest() const { return manifest_; }
  std::string_view variant() const { return variant_; }

  // nullptr unless the manifest and the code both have it.
  const void* find(std::string_view table) const;

  // Members that were added after the plugin was built are zero.
  template <class Table>
  const Table* find(std::string_view table) const {
    static_assert(sizeof(Table) <= PaddedTable::least_bytes);
    return static_cast<const Table*>(find(table));
  }

 private:
  void adopt(const mf_plugin* plugin);

  const Manifest& manifest_;
  std::string_view variant_;
  std::shared_ptr<boost::dll::shared_library> code_;
  std::vector<PaddedTable> tables_;
};

}  // namespace manifork
