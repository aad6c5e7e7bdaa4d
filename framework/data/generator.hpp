// Synthetic rows from a plugin's generator.
#pragma once

#include <filesystem>
#include <memory>

#include "data/stored_array.hpp"
#include "manifork/abi/generator.h"
#include "plugins/loader.hpp"
#include "support/progress.hpp"

namespace manifork {

class Generator {
 public:
  Generator(Loader& loader, const Choice& choice);

  Index rows() const { return rows_; }

  // The true parameters, as the plugin reports them.
  const Json& truth() const { return report_.metrics(); }

  // The rows [first, last), which are the same whichever others are made with them.
  StoredArray make(Index first, Index last) const;

  // The same, as a job selects from them.
  Table read(Index first, Index last, const Selection& selection, Progress& progress) const;

  // As .npy if the name ends so, and otherwise as CSV, a few megabytes at a time.
  void write(const std::filesystem::path& path, Progress& progress) const;

 private:
  Report report_;
  PluginContext context_;
  const mf_generator_table* table_;
  std::unique_ptr<void, void (*)(void*)> self_{nullptr, nullptr};
  mf::Shape shape_;
  Index rows_;
  std::vector<std::string> names_;
};

}  // namespace manifork
