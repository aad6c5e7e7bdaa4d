// A plugin's files: the manifest against the descriptor, and what the libraries link and export.
#include <fmt/format.h>
#include <link.h>

#include <cstring>
#include <span>

#include "conformance/check.hpp"
#include "manifork/abi/loss_options.h"
#include "plugins/cpu_level.hpp"
#include "plugins/library.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace manifork::conformance {
namespace {

// Runs check(path, level) on each library that this CPU runs.
void for_each_library(const Manifest& manifest,
                      const std::function<void(const std::filesystem::path&, int)>& check) {
  const Json& libraries = manifest.document["libraries"];
  bool found = false;
  for (int level = 0; level <= cpu_level(); ++level) {
    const std::string file = libraries.value(std::string(cpu_levels.at(level)), "");
    if (file.empty()) continue;
    found = true;
    at_place(file, [&] { check(manifest.folder / file, level); });
  }
  if (!found) throw run_error("no library suits this CPU");
}

void loads(const Subject& subject) {
  for_each_library(subject.manifest(), [](const auto& path, int) { open_library(path); });
}

const mf_plugin& served(const mf_plugin* plugin, uint32_t host_version) {
  if (plugin == nullptr) throw run_error("it does not serve a host of ABI {}", host_version);
  return *plugin;
}

void abi(const Subject& subject) {
  for_each_library(subject.manifest(), [&](const auto& path, int) {
    const auto code = open_library(path);
    for (const uint32_t host : {MF_ABI_VERSION, MF_ABI_VERSION + 1}) {
      const uint32_t built = served(ask_for_descriptor(*code, host), host).abi_version;
      if (built != subject.manifest().document["abi"]) {
        throw run_error("the manifest says ABI {}, and the library says {}",
                        subject.manifest().document["abi"].dump(), built);
      }
    }
  });
}

void matches_manifest(const Subject& subject) {
  const Manifest& manifest = subject.manifest();
  for_each_library(manifest, [&](const auto& path, int level) {
    const Library accepted(manifest, level);
    const auto code = open_library(path);
    const mf_plugin& plugin = served(ask_for_descriptor(*code, MF_ABI_VERSION), MF_ABI_VERSION);
    const std::string version = plugin.version != nullptr ? plugin.version : "";
    if (manifest.document["version"] != version) {
      throw run_error("the manifest says version {}, and the library says \"{}\"",
                      manifest.document["version"].dump(), version);
    }
    for (const mf_named_table& table : std::span(plugin.tables, plugin.table_count)) {
      // The C++ wrapper gives every loss its phases.
      if (accepted.find(table.name) != nullptr || std::string_view(table.name) == MF_PHASES)
        continue;
      throw run_error(
          "the library has the table {}, which goes unused until the manifest offers it",
          table.name);
    }
  });
}

// Boost.DLL reads the wrong string table for this.
std::vector<std::string> exported_symbols(const std::filesystem::path& path) {
  const FileBytes file(path);
  const auto read = [&]<class Record>(size_t offset, Record record) {
    if (offset > file.view().size() || file.view().size() - offset < sizeof record) {
      throw run_error("expected a library for this machine, found a cut or foreign file");
    }
    std::memcpy(&record, file.view().data() + offset, sizeof record);
    return record;
  };
  const auto header = read(0, ElfW(Ehdr){});
  const auto section = [&](size_t index) {
    return read(header.e_shoff + index * header.e_shentsize, ElfW(Shdr){});
  };
  std::vector<std::string> names;
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const auto symbols = section(index);
    if (symbols.sh_type != SHT_DYNSYM) continue;
    const std::string_view texts = file.view().substr(section(symbols.sh_link).sh_offset);
    // sh_info counts the local symbols, which come first.
    for (size_t i = symbols.sh_info; i < symbols.sh_size / sizeof(ElfW(Sym)); ++i) {
      const auto symbol = read(symbols.sh_offset + i * sizeof(ElfW(Sym)), ElfW(Sym){});
      const std::string_view name = texts.substr(symbol.st_name);
      if (symbol.st_shndx != SHN_UNDEF) names.emplace_back(name.substr(0, name.find('\0')));
    }
  }
  return names;
}

// Another plugin's symbol of the same name could take the place of any other export.
void one_export(const Subject& subject) {
  for_each_library(subject.manifest(), [](const auto& path, int) {
    std::vector<std::string> others = exported_symbols(path);
    if (std::erase(others, "mf_plugin_entry") == 0) throw run_error("it lacks mf_plugin_entry");
    for (const char* from_linker : {"_init", "_fini", "_edata", "_end", "__bss_start"}) {
      std::erase(others, from_linker);
    }
    if (others.empty()) return;
    throw run_error("it exports {} besides mf_plugin_entry, such as {}",
                    counted(std::ssize(others), "symbol"), others[0]);
  });
}

// A misspelt table is never asked for, and the host falls back in silence.
void extensions(const Subject& subject) {
  const Json& document = subject.manifest().document;
  std::vector<std::string> names = document["offers"];
  for (const Json& need : document["needs"]) {
    for (const char* kind : {"manifold", "loss"}) {
      for (const std::string& name : alternatives(need.value(kind, Json::array()))) {
        if (name != "gradient") names.push_back(name);
      }
    }
  }
  const std::vector<std::string> known = known_tables();
  for (const std::string& name : names) {
    const bool private_table = name.find('.') < name.find('/');
    if (private_table || std::ranges::find(known, name) != known.end()) continue;
    throw run_error("unknown table {} (name one of your own as \"owner.table/1\"){}",
                    in_quotes(name), suggest(name, known));
  }
}

}  // namespace

std::vector<Check> library_checks() {
  return {{"library.symbols", &loads, false},
          {"library.abi", &abi, false},
          {"library.manifest", &matches_manifest, false},
          {"library.exports", &one_export, false},
          {"library.extensions", &extensions, false}};
}

}  // namespace manifork::conformance
