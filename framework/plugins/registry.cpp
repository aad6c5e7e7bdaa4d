#include "plugins/registry.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <boost/dll/runtime_symbol_info.hpp>
#include <cstdlib>
#include <sstream>

#include "support/error.hpp"
#include "support/schema.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

namespace fs = std::filesystem;

bool holds_manifest(const fs::path& folder) {
  std::error_code unreadable;
  return exists(folder / "manifest.json", unreadable);
}

Json as_named_object(const Json& value, const std::string& key) {
  if (value.is_string()) return {{"name", value}};
  conform(value, {{"anyOf", {{{"type", "string"}}, {{"type", "object"}}}}}, key);
  if (!value.contains("name")) throw input_error("{}: the key 'name' is missing", key);
  conform(value["name"], {{"type", "string"}}, key + ".name");
  return value;
}

}  // namespace

Registry::Registry(const std::vector<fs::path>& folders) {
  for (const fs::path& folder : folders) {
    std::error_code unreadable;
    std::vector<fs::path> candidates(fs::directory_iterator(folder, unreadable), {});
    std::ranges::sort(candidates);
    candidates.insert(candidates.begin(), folder);
    for (const fs::path& candidate : candidates) {
      if (holds_manifest(candidate)) add(absolute(candidate).lexically_normal());
    }
  }
}

void Registry::add(const fs::path& folder) {
  const fs::path file = folder / "manifest.json";
  Entry entry{file.parent_path().filename().string(), std::nullopt, ""};
  try {
    const Json document = read_json(file);
    if (document.contains("name") && document["name"].is_string()) entry.name = document["name"];
    entry.manifest = at_place(file.string(), [&] { return Manifest(document, folder); });
  } catch (const mf::Error& error) {
    entry.problem = error.what();
  } catch (const Json::exception& error) {  // An option's schema of a form that no rule foresaw.
    entry.problem = fmt::format("{}: {}", file.string(), error.what());
  }
  if (std::ranges::find(entries_, entry.name, &Entry::name) == entries_.end()) {
    entries_.push_back(std::move(entry));
  }
}

void Registry::put_first(Manifest manifest) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.name == manifest.name; });
  entries_.insert(entries_.begin(), {manifest.name, std::move(manifest), ""});
}

const Manifest& Registry::find(const std::string& kind, const std::string& name) const {
  std::vector<std::string> names;
  for (const Entry& entry : entries_) {
    const bool suits = entry.manifest && (kind.empty() || entry.manifest->kind == kind);
    if (entry.name == name) {
      if (suits) return *entry.manifest;
      if (!entry.manifest) throw input_error("the plugin '{}' is broken: {}", name, entry.problem);
      throw input_error("expected a {}, found the {} '{}'", kind, entry.manifest->kind, name);
    }
  }
  for (const Entry& entry : entries_) {
    if (!entry.manifest || (!kind.empty() && entry.manifest->kind != kind)) continue;
    if (entry.manifest->document["presets"].contains(name)) return *entry.manifest;
    names.push_back(entry.name);
    for (const auto& preset : entry.manifest->document["presets"].items()) {
      names.push_back(preset.key());
    }
  }
  throw input_error("unknown {} {}{}", kind.empty() ? "plugin" : kind, in_quotes(name),
                    names.empty() ? "; none is installed" : suggest(name, names));
}

Choice Registry::choose(const std::string& kind, const Json& value, const std::string& key) const {
  Json given = as_named_object(value, key);
  const std::string name = given["name"];
  const Manifest* manifest = at_place(key, [&] { return &find(kind, name); });
  if (name != manifest->name) {
    for (const auto& fixed : manifest->document["presets"][name]["options"].items()) {
      if (given.value(fixed.key(), fixed.value()) != fixed.value()) {
        throw input_error("{}.{}: '{}' fixes it at {}; use '{}' to choose another", key,
                          fixed.key(), name, fixed.value().dump(), manifest->name);
      }
      given[fixed.key()] = fixed.value();
    }
    given["name"] = manifest->name;
  }
  return {manifest, conform(given, manifest->choice_schema(), key)};
}

Choice Registry::choose_generator(const Json& value, const std::string& key) const {
  const Json given = as_named_object(value, key);
  const std::string name = given["name"];
  std::vector<std::string> names;
  for (const Entry& entry : entries_) {
    if (!entry.manifest) continue;
    for (const auto& generator : entry.manifest->document["generators"].items()) {
      if (generator.key() == name) {
        return {&*entry.manifest, conform(given, entry.manifest->generator_schema(name), key)};
      }
      names.push_back(generator.key());
    }
  }
  throw input_error("{}: unknown generator {}{}", key, in_quotes(name), suggest(name, names));
}

fs::path installation_prefix() {
  // For a program the loader knows only argv[0], which need not be a path.
  Dl_info unused;
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&installation_prefix), &unused, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  const bool in_library = object != nullptr && object->l_name[0] != '\0';
  const fs::path file = in_library ? fs::canonical(object->l_name) : boost::dll::program_location();
  return file.parent_path().parent_path();
}

std::vector<fs::path> plugin_search_path(std::vector<fs::path> first) {
  const char* variable = std::getenv("MANIFORK_PLUGIN_PATH");  // NOLINT(concurrency-mt-unsafe)
  std::istringstream listed(variable != nullptr ? variable : "");
  for (std::string folder; std::getline(listed, folder, ':');) {
    // An empty entry must not mean the working folder, where a stranger's job may lie.
    if (!folder.empty()) first.emplace_back(folder);
  }
  first.push_back(installation_prefix() / "lib/manifork/plugins");
  return first;
}

}  // namespace manifork
