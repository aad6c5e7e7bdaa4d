// manifork manual and manifork completion, both written from the options that the commands declare.
#include <fmt/format.h>

#include "command.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

using CLI::detail::find_and_replace;

std::vector<const CLI::App*> commands_of(const CLI::App& app) { return app.get_subcommands({}); }

std::vector<const CLI::Option*> flags_of(const CLI::App& command) {
  return command.get_options([](const CLI::Option* option) { return option->nonpositional(); });
}

bool takes_value(const CLI::Option& option) { return option.get_items_expected_min() > 0; }

std::string roff(const std::string& text) {
  return "\\&" + find_and_replace(find_and_replace(text, "\\", "\\e"), "-", "\\-");
}

std::string man_page(const CLI::App& app) {
  std::string text = fmt::format(R"(.TH MANIFORK 1 "" "manifork {}"
.SH NAME
manifork \- optimisation and inference on manifolds, with sharded data
.SH SYNOPSIS
.B manifork
.I COMMAND
.RI [ OPTION ...]
.SH COMMANDS
)",
                                 MANIFORK_VERSION);
  for (const CLI::App* command : commands_of(app)) {
    std::string usage = command->get_name();
    std::string details;
    for (const CLI::Option* option : command->get_options()) {
      if (option == command->get_help_ptr()) continue;
      std::string name = option->get_name();
      if (!option->nonpositional()) {
        usage += option->get_required() ? " " + name : " [" + name + "]";
      } else if (takes_value(*option)) {
        name += " " + option->get_type_name();
      }
      details += fmt::format(".TP\n.B {}\n{}\n", roff(name), roff(option->get_description()));
    }
    text += fmt::format(".SS {}\n{}.\n{}", roff(usage), roff(command->get_description()), details);
  }
  return text + fmt::format(R"(.SH ENVIRONMENT
.TP
.B MANIFORK_PLUGIN_PATH
Folders to search for plugins, divided by colons.
A plugin is trusted code: it runs with all of your rights.
.TP
.B MANIFORK_CPU_LEVEL
The highest build of a plugin to load: baseline, x86\-64\-v3 or x86\-64\-v4.
.SH NOTES
.nf
{}
.fi
.SH SEE ALSO
.BR mpirun (1),
and the pages in share/doc/manifork under the installation's prefix.
)",
                            roff(app.get_footer()));
}

std::string bash_completion(const CLI::App& app) {
  std::string names;
  std::string cases;
  for (const CLI::App* command : commands_of(app)) {
    names += command->get_name() + " ";
    std::vector<std::string> flags;
    for (const CLI::Option* flag : flags_of(*command)) flags.push_back(flag->get_name());
    cases += fmt::format("    {}) words='{}' ;;\n", command->get_name(), fmt::join(flags, " "));
  }
  return fmt::format(R"sh(_manifork() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} words=
  case ${{COMP_WORDS[1]}} in
{}  esac
  if ((COMP_CWORD == 1)); then
    words='{}--help --version'
  elif [[ $current != -* ]]; then
    case ${{COMP_WORDS[COMP_CWORD - 1]}} in
      new) words='manifold loss strategy' ;;
      completion) words='bash zsh fish' ;;
      --lang) words='c cpp' ;;
      *) words= ;; # File names.
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _manifork manifork
)sh",
                     cases, names);
}

// For inside single quotes, and zsh's brackets.
std::string hint(std::string text) {
  std::erase_if(text, [](char letter) { return std::strchr("'[]\\", letter) != nullptr; });
  return text;
}

std::string zsh_completion(const CLI::App& app) {
  std::string names;
  std::string cases;
  for (const CLI::App* command : commands_of(app)) {
    names += fmt::format("  '{}:{}'\n", command->get_name(), hint(command->get_description()));
    cases += fmt::format("  {}) _arguments", command->get_name());
    for (const CLI::Option* flag : flags_of(*command)) {
      cases += fmt::format(" '*{}[{}]{}'", flag->get_name(), hint(flag->get_description()),
                           takes_value(*flag) ? ":value:_files" : "");
    }
    cases += " '*:file:_files' ;;\n";
  }
  return fmt::format(R"(#compdef manifork
local -a subcommands=(
{})
if ((CURRENT == 2)); then
  _describe command subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     names, cases);
}

std::string fish_completion(const CLI::App& app) {
  std::string text;
  for (const CLI::App* command : commands_of(app)) {
    text += fmt::format("complete -c manifork -f -n __fish_use_subcommand -a {} -d '{}'\n",
                        command->get_name(), hint(command->get_description()));
    for (const CLI::Option* flag : flags_of(*command)) {
      text +=
          fmt::format("complete -c manifork -n '__fish_seen_subcommand_from {}' -l {}{} -d '{}'\n",
                      command->get_name(), flag->get_single_name(), takes_value(*flag) ? " -r" : "",
                      hint(flag->get_description()));
    }
  }
  return text;
}

Action declare_manual(CLI::App& options) {
  return [app = options.get_parent()](Session& session) {
    print(session, stdout, man_page(*app));
    return finished;
  };
}

Action declare_completion(CLI::App& options) {
  const auto* given = options.add_option("SHELL", "bash, zsh or fish")->type_name("")->required();
  return [given, app = options.get_parent()](Session& session) {
    const std::map<std::string, std::string (*)(const CLI::App&)> writers = {
        {"bash", &bash_completion}, {"zsh", &zsh_completion}, {"fish", &fish_completion}};
    const auto shell = given->as<std::string>();
    if (!writers.contains(shell)) {
      throw input_error("unknown shell {}{}", in_quotes(shell),
                        suggest(shell, {"bash", "zsh", "fish"}));
    }
    print(session, stdout, writers.at(shell)(*app));
    return finished;
  };
}

[[maybe_unused]] const bool has_manual =
    Command::add(100, {"manual", "Print the man page", &declare_manual}) &&
    Command::add(110, {"completion", "Print a shell's completion script", &declare_completion});

}  // namespace
}  // namespace manifork
