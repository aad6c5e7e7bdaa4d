// What the trials of a comparison add up to, and what to make of it.
#pragma once

#include <string>
#include <vector>

#include "support/json.hpp"

namespace manifork {

// A record of "summary", from the records of one strategy and cut: one for each trial.
Json summarise_trials(const std::vector<Json>& trials, std::ptrdiff_t rows);

// One sentence: the cheapest strategy that can be trusted on the most shards.
std::string recommendation(const Json& summary);

// Why runs gave no answer, and what the plugins warned of.
std::vector<std::string> strategy_notes(const Json& summary);

// What the pooled answer is, and what casts doubt on the whole comparison.
std::vector<std::string> comparison_notes(const Json& comparison);

}  // namespace manifork
