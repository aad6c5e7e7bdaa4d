// What a plugin says of itself in manifest.json, which is read before any of its code is loaded.
#pragma once

#include <filesystem>
#include <string>

#include "manifork/abi/plugin.h"
#include "support/json.hpp"

namespace manifork {

struct Manifest {
  // Throws if the document is not a valid manifest for this host.
  Manifest(const Json& given, std::filesystem::path plugin_folder);

  bool offers(const std::string& table) const;

  // The schema of {"name": ..., options...} in a job.
  Json choice_schema() const;
  Json generator_schema(const std::string& generator) const;

  std::filesystem::path folder;
  Json document;  // With defaults filled in.
  std::string name;
  std::string kind;
  const mf_plugin* built_in = nullptr;  // In place of a library, for code in this program.
};

// A need names one table, or a list of which any will do.
std::vector<std::string> alternatives(const Json& need);

// A plugin with its options, as a job chose it.
struct Choice {
  const Manifest* manifest = nullptr;
  Json options;  // "name", and every option that was given or has a default.

  // Throws if, with these options, the plugin needs a table that the other one does not offer.
  void check_needs(const Manifest& other) const;
};

}  // namespace manifork
