// A manifold plugin made for one shape of row, with fallbacks for the tables that it lacks.
#pragma once

#include <memory>
#include <optional>

#include "manifork/abi/manifold.h"
#include "plugins/loader.hpp"
#include "plugins/manifold_fallbacks.hpp"

namespace manifork {

class ManifoldInstance {
 public:
  ManifoldInstance(Loader& loader, const Choice& choice, Report& report, const mf_shape& row);

  const mf_manifold* handle() const { return &completed_; }

 private:
  static mf_interface find_own(const void* self, const char* table);
  static mf_interface find_completed(const void* self, const char* table);

  PluginContext context_;
  mf_manifold_info info_{};
  std::unique_ptr<void, void (*)(void*)> self_{nullptr, nullptr};
  mf_manifold own_{};
  mf_manifold completed_{};
  std::optional<ManifoldFallbacks> fallbacks_;
};

}  // namespace manifork
