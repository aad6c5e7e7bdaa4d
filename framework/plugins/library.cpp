#include "plugins/library.hpp"

#include <algorithm>
#include <boost/dll/library_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <span>

#include "manifork/abi/generator.h"
#include "plugins/cpu_level.hpp"

namespace manifork {
namespace {

namespace dll = boost::dll;

std::unique_ptr<dll::shared_library> open_library(const std::filesystem::path& path) {
  if (!is_regular_file(path)) throw input_error("the library is missing");
  try {
    // The section table ends the file. Without this check a cut library raises SIGBUS in dlopen.
    dll::library_info(path).sections();
  } catch (const std::exception&) {
    throw input_error("expected a library for this machine, found a cut or foreign file");
  }
  try {
    // Binding now turns a missing symbol into an error here, and not a crash later.
    return std::make_unique<dll::shared_library>(path, dll::load_mode::rtld_now);
  } catch (const std::exception& error) {
    throw input_error("cannot load the library: {}", error.what());
  }
}

const mf_plugin& descriptor_of(const dll::shared_library& code, const Manifest& manifest) {
  if (!code.has("mf_plugin_entry")) throw input_error("the library lacks mf_plugin_entry");
  const mf_plugin* plugin = code.get<decltype(mf_plugin_entry)>("mf_plugin_entry")(MF_ABI_VERSION);
  if (plugin == nullptr || plugin->abi_version > MF_ABI_VERSION ||
      plugin->struct_size < sizeof(mf_plugin)) {
    throw input_error("the library does not serve this host's ABI {}", MF_ABI_VERSION);
  }
  if (manifest.name != plugin->name) {
    throw input_error("expected the library of '{}', found that of '{}'", manifest.name,
                      plugin->name);
  }
  return *plugin;
}

std::vector<std::string> promised_tables(const Manifest& manifest) {
  std::vector<std::string> names = manifest.document["offers"];
  names.push_back(manifest.kind + "/1");
  for (const auto& generator : manifest.document["generators"].items()) {
    names.push_back(MF_GENERATOR ":" + generator.key());
  }
  return names;
}

}  // namespace

Library::Library(const Manifest& manifest, int cpu_level) : manifest_(manifest) {
  const Json& builds = manifest.document["libraries"];
  while (cpu_level >= 0 && !builds.contains(std::string(cpu_levels.at(cpu_level)))) --cpu_level;
  if (cpu_level < 0) throw input_error("plugin '{}': no library suits this CPU", manifest.name);
  variant_ = cpu_levels.at(cpu_level);
  const std::filesystem::path path =
      manifest.folder / builds[std::string(variant_)].get<std::string>();

  at_place(path.string(), [&] {
    code_ = open_library(path);
    const mf_plugin& plugin = descriptor_of(*code_, manifest);
    const std::span present(plugin.tables, static_cast<size_t>(plugin.table_count));
    for (const std::string& name : promised_tables(manifest)) {
      const auto found = std::ranges::find(present, name, &mf_named_table::name);
      if (found == present.end()) {
        throw input_error("the manifest promises the table {}, and the library lacks it", name);
      }
      tables_.push_back(*found);
    }
  });
}

Library::~Library() = default;

const void* Library::find(std::string_view table) const {
  const auto found = std::ranges::find(tables_, table, &mf_named_table::name);
  return found != tables_.end() ? found->table : nullptr;
}

}  // namespace manifork
