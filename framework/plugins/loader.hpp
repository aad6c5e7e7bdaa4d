// Loads the plugins of one job, and gives each instance its context.
#pragma once

#include <list>
#include <memory>

#include "manifork/abi/context.h"
#include "plugins/library.hpp"
#include "plugins/registry.hpp"
#include "plugins/report.hpp"

namespace manifork {

class ManifoldInstance;

// Must outlive everything that is made from its libraries.
class Loader {
 public:
  // `job_manifold` has no manifest if the job has no manifold.
  Loader(const Registry& registry, int cpu_level, uint64_t seed, Choice job_manifold = {});

  const Registry& registry() const { return registry_; }
  uint64_t seed() const { return seed_; }
  const Choice& job_manifold() const { return job_manifold_; }

  // What plugins see of the job. Change it only while none is running.
  Json& job() { return job_; }

  const Library& load(const Manifest& manifest);

  // The name, kind, version, CPU variant and folder of each plugin loaded.
  Json describe_loaded() const;

 private:
  const Registry& registry_;
  int cpu_level_;
  uint64_t seed_;
  Choice job_manifold_;
  Json job_ = Json::object();
  std::list<Library> libraries_;
};

// The mf_context of one plugin instance. It owns the manifolds that the instance asks for.
class PluginContext {
 public:
  PluginContext(Loader& loader, const Choice& choice, Report& report);
  PluginContext(const PluginContext&) = delete;
  PluginContext& operator=(const PluginContext&) = delete;
  ~PluginContext();

  const mf_context* table() const { return &table_; }
  const Library& library() const { return library_; }

 private:
  static mf_option option(const void* self, const char* pointer);
  static mf_option job_value(const void* self, const char* pointer);
  static mf_status make_manifold(void* self, const char* choice, const mf_shape* row,
                                 const mf_manifold** manifold, mf_error* error);

  Loader& loader_;
  Report& report_;
  const Library& library_;
  Json options_;
  std::string options_text_;
  mf_context table_;
  std::vector<std::unique_ptr<ManifoldInstance>> manifolds_;
};

}  // namespace manifork
