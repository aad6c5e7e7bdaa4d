// What a command is. Each lives in a file of its own, which registers it.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "job/job.hpp"
#include "run/session.hpp"

namespace manifork {

enum ExitStatus { finished = 0, failed = 1, wrong_input = 2, stopped_short = 3 };

// Collective. Only rank 0 prints and writes files.
using Action = std::function<ExitStatus(Session&)>;

struct Command {
  const char* name;
  const char* description;
  // Declares the options, and returns what to do once they are parsed.
  Action (*declare)(CLI::App& options);

  // By their place in the help.
  static std::multimap<int, Command>& all();
  static bool add(int place, Command command);
};

// The JOB argument with its --set overrides.
struct JobArgument {
  explicit JobArgument(CLI::App& options);
  Job read(const Session& session) const { return read_job(file, overrides, session.registry); }

  std::string file;
  std::vector<std::string> overrides;
};

// --threads, which goes to the session.
void add_threads_option(CLI::App& options);

// On rank 0 only.
void print(const Session& session, std::FILE* stream, std::string_view text);

// Parses the command line and runs its command.
ExitStatus execute(int argc, const char* const* argv, Team& team);

}  // namespace manifork
