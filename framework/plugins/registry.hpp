// Finds plugins by their manifests.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "plugins/manifest.hpp"

namespace manifork {

class Registry {
 public:
  struct Entry {
    std::string name;
    std::optional<Manifest> manifest;
    std::string problem;  // Why there is no manifest. Only a job that names the plugin hears it.
  };

  // Each folder is a plugin or holds plugins. Of two with one name, the earlier is used.
  explicit Registry(const std::vector<std::filesystem::path>& folders);

  const std::vector<Entry>& entries() const { return entries_; }

  // Takes precedence over the rest. It moves their manifests, so call it before choosing any.
  void put_first(Manifest manifest);

  // Of any kind if `kind` is empty.
  const Manifest& find(const std::string& kind, const std::string& name) const;

  // `value` is a name, or an object of "name" and options; `key` is its place in the job.
  Choice choose(const std::string& kind, const Json& value, const std::string& key) const;
  Choice choose_generator(const Json& value, const std::string& key) const;

 private:
  void add(const std::filesystem::path& folder);

  std::vector<Entry> entries_;
};

// The folder with bin, lib and share, of the program or the library that this code is part of.
std::filesystem::path installation_prefix();

// The given folders, then those in MANIFORK_PLUGIN_PATH, then the installation's.
std::vector<std::filesystem::path> plugin_search_path(std::vector<std::filesystem::path> first);

}  // namespace manifork
