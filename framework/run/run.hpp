// From a job to its result. These are collective; call them within Team::together.
#pragma once

#include "job/job.hpp"
#include "run/result.hpp"
#include "run/session.hpp"
#include "support/stopwatch.hpp"

namespace manifork {

struct Loaded;

// With a folder in the session, the result's files include report.html.
Result run(const Job& job, Session& session);

// What run() does once the data are loaded, within with_threads. `clock` started before loading.
Result solve(const Job& job, Loaded& loaded, Session& session, int threads, const Stopwatch& clock);

// Checks the plugins, the start and the first rows, and returns the number of rows checked.
Index validate(const Job& job, Session& session);

// Rank 0 writes the generator's rows to a file. Returns their true parameters.
Json generate(const Choice& generator, uint64_t seed, const std::filesystem::path& file,
              Session& session);

}  // namespace manifork
