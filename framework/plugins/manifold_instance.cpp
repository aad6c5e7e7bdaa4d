#include "plugins/manifold_instance.hpp"

namespace manifork {

ManifoldInstance::ManifoldInstance(Loader& loader, const Choice& choice, Report& report,
                                   const mf_shape& row)
    : context_(loader, choice, report) {
  const auto& core = *context_.library().find<mf_manifold_table>(MF_MANIFOLD);

  const std::string& name = choice.manifest->name;
  at_place(fmt::format("manifold '{}'", name), [&] {
    void* self = nullptr;
    info_.struct_size = sizeof info_;
    mf::call(core.create, context_.table(), &row, &info_, &self);
    self_ = {self, core.destroy};
    if (info_.size < 1) throw run_error("the plugin gave its points no size");
  });
  if (info_.row.rank == 0) info_.row = mf::Shape(info_.size);
  if (!(info_.injectivity_radius > 0)) info_.injectivity_radius = mf::infinity;
  own_ = {sizeof(mf_manifold), this, name.c_str(), &info_, &find_own};
  completed_ = {sizeof(mf_manifold), this, name.c_str(), &info_, &find_completed};
  fallbacks_.emplace(mf::Manifold(&own_));
}

mf_interface ManifoldInstance::find_own(const void* self, const char* table) {
  const auto& instance = *static_cast<const ManifoldInstance*>(self);
  return {instance.context_.library().find(table), instance.self_.get()};
}

mf_interface ManifoldInstance::find_completed(const void* self, const char* table) {
  const mf_interface own = find_own(self, table);
  if (own.table != nullptr) return own;
  return static_cast<const ManifoldInstance*>(self)->fallbacks_->find(table);
}

}  // namespace manifork
