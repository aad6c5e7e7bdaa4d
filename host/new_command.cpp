// manifork new.
#include <algorithm>

#include "command.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

struct NewProject {
  std::string kind;
  std::string name;
  std::string language = "cpp";

  void check(const Registry& registry) const;
  void write() const;
};

void NewProject::check(const Registry& registry) const {
  const auto expect_among = [](const char* place, const std::string& word,
                               const std::vector<std::string>& words) {
    if (std::ranges::find(words, word) != words.end()) return;
    throw input_error("unknown {} {}{}", place, in_quotes(word), suggest(word, words));
  };
  expect_among("kind", kind, {"manifold", "loss", "strategy"});
  expect_among("language", language, {"c", "cpp"});
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  if (name.empty() || name.size() > 64 || std::isalpha(static_cast<unsigned char>(name[0])) == 0 ||
      !std::ranges::all_of(name, allowed)) {
    throw input_error("NAME: expected a letter, then up to 63 letters, digits, _ or -, found {}",
                      in_quotes(name));
  }
  if (std::filesystem::exists(name)) throw input_error("./{} already exists", name);
  for (const Registry::Entry& entry : registry.entries()) {
    if (entry.name == name && entry.manifest) {
      fmt::print(stderr, "manifork: installing this plugin would replace or hide the one in {}\n",
                 printable(entry.manifest->folder.string()));
    }
  }
}

// The templates are working plugins, each named my_KIND.
void NewProject::write() const {
  const std::filesystem::path templates = installation_prefix() / "share/manifork/templates";
  const std::string source = name + "." + language;
  const std::pair<std::string, std::string> replacements[] = {
      {"@KIND@", kind},
      {"@LANGUAGE@", language == "c" ? "C" : "CXX"},
      {"@SOURCE@", source},
      {"@NAME@", name},
      {"\"my_" + kind + "\"", "\"" + name + "\""},
      {"@PREFIX@", installation_prefix()}};
  std::map<std::string, std::string> files = {{"CMakeLists.txt", "CMakeLists.txt.in"},
                                              {"README.md", "README.md.in"},
                                              {"data.csv", "data.csv"},
                                              {"job.json", kind + "/job.json"},
                                              {"manifest.json", kind + "/manifest.json"},
                                              {source, kind + "/plugin." + language}};
  for (auto& [file, text] : files) {
    text = FileBytes(templates / text).view();
    for (const auto& [from, to] : replacements)
      text = CLI::detail::find_and_replace(text, from, to);
  }
  std::error_code refused;
  std::filesystem::create_directory(name, refused);
  if (refused) throw input_error("cannot create ./{}: {}", name, refused.message());
  for (const auto& [file, text] : files) {
    AtomicFile written(std::filesystem::path(name) / file);
    written.write(text);
    written.commit();
  }
}

Action declare_new(CLI::App& options) {
  const auto project = std::make_shared<NewProject>();
  options.add_option("KIND", project->kind, "manifold, loss or strategy")
      ->type_name("")
      ->required();
  options.add_option("NAME", project->name, "Of the plugin, and of its new folder")
      ->type_name("")
      ->required();
  options.add_option("--lang", project->language, "The language (default: cpp)")
      ->type_name("c|cpp");
  return [=](Session& session) {
    if (session.team.rank() != 0) return finished;
    project->check(session.registry);
    project->write();
    print(session, stdout,
          fmt::format(R"(Wrote ./{0}. To build it, check it and run its job:
  cd {0}
  cmake -S . -B build && cmake --build build
  manifork check build/{0}
  manifork run job.json --plugins build
)",
                      project->name));
    return finished;
  };
}

[[maybe_unused]] const bool has_new =
    Command::add(80, {"new", "Write a working plugin project into ./NAME", &declare_new});

}  // namespace
}  // namespace manifork
