// A run's result, and the folder in which it is stored.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "run/model.hpp"
#include "support/files.hpp"
#include "support/json.hpp"

namespace manifork {

struct Result {
  static constexpr int format_version = 1;

  Json document;
  mf::Shape shape;
  mf::Vector estimate;  // In the data's layout; with groups, a row for each.
  std::shared_ptr<Model> model;
  Json groups = {};                               // Until they are moved into the document.
  std::map<std::string, std::string> files = {};  // Further texts for the folder, by file name.

  // Whether the strategy reached its end, and did not stop short.
  bool finished() const {
    return document["status"] == "converged" || document["status"] == "completed";
  }
};

// Creates the folder and proves that it can be written, before any time is spent on solving.
// Other runs are kept out of it while the lock lives.
std::unique_ptr<FolderLock> prepare_result_folder(const std::filesystem::path& folder);

// Writes result.json, estimate.npy, model.cbor and the loss's tables, in place of an earlier
// result's files. The document then lists them, and a large estimate is null in it.
void save_result(Result& result, const std::filesystem::path& folder);

Json load_job(const std::filesystem::path& folder);
std::unique_ptr<Model> load_model(const std::filesystem::path& folder);

// The estimate of a saved result, row by row.
mf::Vector load_estimate(const std::filesystem::path& folder);

}  // namespace manifork
