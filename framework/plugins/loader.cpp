#include "plugins/loader.hpp"

#include "plugins/manifold_instance.hpp"
#include "support/threads.hpp"

namespace manifork {
namespace {

mf_option look_up(const Json& options, const char* pointer) {
  try {
    const Json::json_pointer place(pointer);
    if (!options.contains(place)) return {MF_ABSENT, 0, nullptr};
    const Json& value = options[place];
    if (value.is_boolean()) return {MF_BOOLEAN, value.get<bool>() ? 1.0 : 0.0, nullptr};
    if (value.is_number()) return {MF_NUMBER, value.get<double>(), nullptr};
    if (value.is_string()) return {MF_TEXT, 0, value.get_ref<const std::string&>().c_str()};
    if (value.is_array()) return {MF_LIST, static_cast<double>(value.size()), nullptr};
    return {value.is_object() ? MF_OBJECT : MF_ABSENT, 0, nullptr};
  } catch (const Json::exception&) {  // Not a JSON pointer.
    return {MF_ABSENT, 0, nullptr};
  }
}

}  // namespace

Loader::Loader(const Registry& registry, int cpu_level, uint64_t seed, Choice job_manifold)
    : registry_(registry),
      cpu_level_(cpu_level),
      seed_(seed),
      job_manifold_(std::move(job_manifold)) {}

const Library& Loader::load(const Manifest& manifest) {
  for (const Library& library : libraries_) {
    if (&library.manifest() == &manifest) return library;
  }
  return libraries_.emplace_back(manifest, cpu_level_);
}

Json Loader::describe_loaded() const {
  Json loaded = Json::array();
  for (const Library& library : libraries_) {
    const Manifest& manifest = library.manifest();
    loaded.push_back({{"name", manifest.name},
                      {"kind", manifest.kind},
                      {"version", manifest.document["version"]},
                      {"variant", library.variant()},
                      {"folder", manifest.folder.string()}});
  }
  return loaded;
}

PluginContext::PluginContext(Loader& loader, const Choice& choice, Report& report)
    : loader_(loader),
      report_(report),
      library_(loader.load(*choice.manifest)),
      options_(choice.options),
      options_text_(format_json(options_)),
      table_{sizeof(mf_context),    this,    &host_table(), report.table(), loader.seed(),
             options_text_.c_str(), &option, &job_value,    &make_manifold} {}

PluginContext::~PluginContext() = default;

mf_option PluginContext::option(const void* self, const char* pointer) {
  return look_up(static_cast<const PluginContext*>(self)->options_, pointer);
}

mf_option PluginContext::job_value(const void* self, const char* pointer) {
  return look_up(static_cast<const PluginContext*>(self)->loader_.job(), pointer);
}

mf_status PluginContext::make_manifold(void* self, const char* choice, const mf_shape* row,
                                       const mf_manifold** manifold, mf_error* error) {
  auto& context = *static_cast<PluginContext*>(self);
  return mf::guard(error, [&] {
    Loader& loader = context.loader_;
    const Choice chosen = choice != nullptr
                              ? loader.registry().choose("manifold", parse_json(choice), "manifold")
                              : loader.job_manifold();
    if (chosen.manifest == nullptr) throw input_error("the job names no manifold");
    context.manifolds_.push_back(
        std::make_unique<ManifoldInstance>(loader, chosen, context.report_, *row));
    *manifold = context.manifolds_.back()->handle();
  });
}

}  // namespace manifork
