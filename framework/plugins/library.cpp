#include "plugins/library.hpp"

#include <algorithm>
#include <boost/dll/library_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <span>

#include "manifork/abi/generator.h"
#include "manifork/abi/loss.h"
#include "plugins/cpu_level.hpp"

namespace manifork {

namespace dll = boost::dll;

std::vector<std::string> promised_tables(const Manifest& manifest) {
  std::vector<std::string> names = manifest.document["offers"];
  names.push_back(manifest.kind + "/1");
  for (const auto& generator : manifest.document["generators"].items()) {
    names.push_back(MF_GENERATOR ":" + generator.key());
  }
  return names;
}

std::shared_ptr<dll::shared_library> open_library(const std::filesystem::path& path) {
  if (!is_regular_file(path)) throw input_error("the library is missing");
  try {
    // The section table ends the file. Without this check a cut library raises SIGBUS in dlopen.
    dll::library_info(path).sections();
  } catch (const std::exception&) {
    throw input_error("expected a library for this machine, found a cut or foreign file");
  }
  try {
    // Binding now turns a missing symbol into an error here, and not a crash later.
    return std::make_shared<dll::shared_library>(path, dll::load_mode::rtld_now);
  } catch (const std::exception& error) {
    throw input_error("cannot load the library: {}", error.what());
  }
}

const mf_plugin* ask_for_descriptor(const dll::shared_library& code, uint32_t host_version) {
  if (!code.has("mf_plugin_entry")) throw input_error("the library lacks mf_plugin_entry");
  return code.get<decltype(mf_plugin_entry)>("mf_plugin_entry")(host_version);
}

Library::Library(const Manifest& manifest, int cpu_level)
    : manifest_(manifest), variant_(cpu_levels[0]) {
  if (manifest.built_in != nullptr) {
    adopt(manifest.built_in);
    return;
  }
  const Json& builds = manifest.document["libraries"];
  while (cpu_level >= 0 && !builds.contains(std::string(cpu_levels.at(cpu_level)))) --cpu_level;
  if (cpu_level < 0) throw input_error("plugin '{}': no library suits this CPU", manifest.name);
  variant_ = cpu_levels.at(cpu_level);
  const std::filesystem::path path =
      manifest.folder / builds[std::string(variant_)].get<std::string>();
  at_place(path.string(), [&] {
    code_ = open_library(path);
    adopt(ask_for_descriptor(*code_, MF_ABI_VERSION));
  });
}

void Library::adopt(const mf_plugin* plugin) {
  constexpr size_t first_size = offsetof(mf_plugin, tables) + sizeof(void*);
  if (plugin == nullptr || plugin->struct_size < first_size ||
      plugin->abi_version > MF_ABI_VERSION) {
    throw input_error("the library does not serve this host's ABI {}", MF_ABI_VERSION);
  }
  if (plugin->name == nullptr || manifest_.name != plugin->name) {
    throw input_error("expected the library of '{}', found that of '{}'", manifest_.name,
                      plugin->name != nullptr ? plugin->name : "");
  }
  const std::span present(plugin->tables, static_cast<size_t>(plugin->table_count));
  for (const std::string& name : promised_tables(manifest_)) {
    const auto found = std::ranges::find(present, name, &mf_named_table::name);
    if (found == present.end()) {
      throw input_error("the manifest promises the table {}, and the library lacks it", name);
    }
    tables_.emplace_back(*found);
  }
  const auto* loss = find<mf_loss_table>(MF_LOSS);
  if (loss != nullptr && loss->evaluate == nullptr && manifest_.offers("gradient")) {
    throw input_error(R"(the loss has no evaluate, so its manifest must say "gradient": false)");
  }
}

const void* Library::find(std::string_view table) const {
  const auto found = std::ranges::find(tables_, table, &PaddedTable::name);
  return found != tables_.end() ? found->data() : nullptr;
}

}  // namespace manifork
