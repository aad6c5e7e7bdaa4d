// The commands.
#pragma once

#include "arguments.hpp"
#include "comm/team.hpp"

namespace manifork {

enum ExitStatus { finished = 0, failed = 1, wrong_input = 2, stopped_short = 3 };

// Collective. Only rank 0 prints and writes files.
ExitStatus execute(const Arguments& arguments, Team& team);

}  // namespace manifork
