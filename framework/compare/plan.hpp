// The runs that a job's key "compare" asks for.
#pragma once

#include <string>
#include <vector>

#include "job/job.hpp"

namespace manifork {

// One strategy on one way of cutting the rows.
struct Variant {
  std::string strategy;  // As tables name it.
  size_t cut;            // Its place in compare.shards.
  Job job;
  std::string misfit = {};  // Why the strategy cannot take this problem; empty if it can.
};

struct Plan {
  // Throws if the key is wrong, before any data are read.
  Plan(const Job& job, const Registry& registry, int ranks);

  Job source;               // Loads the rows in their own order, for the others to cut.
  std::vector<Job> pooled;  // Ways to get the pooled answer, the best first.
  std::vector<Variant> variants;
  Index trials;
};

// How the rows are assigned to shards, in the words of the key "shards".
std::string assignment_name(const Job& job);

}  // namespace manifork
