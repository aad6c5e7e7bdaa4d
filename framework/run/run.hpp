// From a job to its result. These are collective; call them within Team::together.
#pragma once

#include "job/job.hpp"
#include "run/result.hpp"
#include "run/session.hpp"

namespace manifork {

Result run(const Job& job, Session& session);

// Checks the plugins, the start and the first rows, and returns the number of rows checked.
Index validate(const Job& job, Session& session);

// Rank 0 writes the generator's rows to a file. Returns their true parameters.
Json generate(const Choice& generator, uint64_t seed, const std::filesystem::path& file,
              Session& session);

}  // namespace manifork
