// Runs one problem by several strategies, on several shard counts, for several trials.
#pragma once

#include <map>
#include <string>

#include "job/job.hpp"
#include "run/session.hpp"

namespace manifork {

struct Comparison {
  Json document;
  std::map<std::string, std::string> files;  // By name; on rank 0 only.
};

// Collective; call it within Team::together, with no folder in the session. A run that fails is a
// record that says so. Only a wrong job, wrong data or a failed pooled fit is thrown.
Comparison compare(const Job& job, Session& session, bool with_files);

}  // namespace manifork
