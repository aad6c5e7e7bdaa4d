#include "compare/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace manifork {
namespace {

// "ilea", or "ilea (plain)" and "ilea (local_steps 1)" for one with options.
std::string strategy_label(const Json& entry) {
  if (entry.is_string()) return entry;
  std::vector<std::string> options;
  for (const auto& option : entry.items()) {
    if (option.key() == "name") continue;
    const Json& value = option.value();
    options.push_back(value.is_string() ? value.get<std::string>()
                                        : option.key() + " " + value.dump());
  }
  const std::string name = entry["name"];
  return options.empty() ? name : fmt::format("{} ({})", name, fmt::join(options, ", "));
}

// Returns why the strategy does not fit, or else nothing.
std::string set_strategy(Job& job, const Choice& strategy) {
  job.strategy = strategy;
  job.document["strategy"] = strategy.options;
  try {
    strategy.check_needs(*job.manifold.manifest);
    strategy.check_needs(*job.loss.manifest);
    return "";
  } catch (const mf::Error& error) {
    return error.what();
  }
}

Job with_shards(Job job, Json shards) {
  const Assignment own = job.shards.assignment;
  if (shards.is_number() && (own == Assignment::random || own == Assignment::spatial)) {
    shards = {{"count", shards}, {"assign", assignment_name(job)}};
  }
  job.data.request.selection.label.reset();
  job.shards = shard_request(shards, job.data.request, *job.loss.manifest);
  job.document["shards"] = shards;
  return job;
}

Json fitting_strategies(Job job, const Registry& registry) {
  Json names = Json::array();
  for (const Registry::Entry& entry : registry.entries()) {
    if (!entry.manifest || entry.manifest->kind != "strategy") continue;
    try {
      if (set_strategy(job, registry.choose("strategy", entry.name, "strategy")).empty()) {
        names.push_back(entry.name);
      }
    } catch (const mf::Error&) {  // It has an option with no default, so it must be asked for.
      continue;
    }
  }
  return names;
}

// A loss with a gradient has one optimum however it is cut, so its rows can stay where they are.
// Files and labels are kept too: they may be what the loss combines. Any other is fitted in one
// shard.
std::vector<Job> pooled_jobs(const Job& job, const Registry& registry) {
  const Assignment assignment = job.shards.assignment;
  const bool keeps_shards = job.loss.manifest->offers("gradient") ||
                            job.data.request.files_of_rank || assignment == Assignment::files ||
                            assignment == Assignment::each_label;
  Job pooled = keeps_shards ? job : with_shards(job, 1);
  const Json& defaults = job.loss.manifest->document["defaults"];
  // A budget is for the strategies under test.
  pooled.stop = {std::min(job.stop.tolerance, defaults.value("tolerance", 0.0)),
                 std::max<Index>(job.stop.max_rounds, 1000), mf::infinity};
  pooled.document["stop"] = {{"tolerance", pooled.stop.tolerance},
                             {"max_rounds", pooled.stop.max_rounds}};
  std::vector<Job> jobs;
  if (defaults.contains("strategy")) {
    Job usual = pooled;
    if (set_strategy(usual, registry.choose("strategy", defaults["strategy"], "strategy"))
            .empty()) {
      jobs.push_back(std::move(usual));
    }
  }
  // The loss's options may rule its default strategy out. On one shard, any is pooled.
  jobs.push_back(with_shards(pooled, 1));
  return jobs;
}

}  // namespace

Plan::Plan(const Job& job, const Registry& registry, int ranks) : source(job) {
  if (job.grouped) {
    throw input_error(
        "data.group_by: groups have no pooled answer to compare with; to make them "
        R"(the shards, use "shards": {{"by": COLUMN}})");
  }
  const Json asked = job.document.value("compare", Json::object());
  trials = asked.value("trials", 1);
  pooled = pooled_jobs(job, registry);

  std::vector<Job> cuts;
  Selection& selection = source.data.request.selection;
  for (const Json& shards : asked.value("shards", Json::array())) {
    at_place(fmt::format("compare.shards[{}]", cuts.size()), [&] {
      const Selection& own = cuts.emplace_back(with_shards(job, shards)).data.request.selection;
      if (own.label && selection.label && own.label != selection.label) {
        throw input_error("the rows are loaded once, so every 'by' must name the same column");
      }
      if (own.label) selection = own;
    });
  }
  if (cuts.empty()) cuts.push_back(job);
  if (job.shards.assignment != Assignment::files) source.shards = {ranks};

  const Json strategies =
      asked.contains("strategies") ? asked["strategies"] : fitting_strategies(job, registry);
  for (size_t k = 0; k < strategies.size(); ++k) {
    const Choice strategy =
        registry.choose("strategy", strategies[k], fmt::format("compare.strategies[{}]", k));
    for (size_t cut = 0; cut < cuts.size(); ++cut) {
      variants.push_back({strategy_label(strategies[k]), cut, cuts[cut]});
      variants.back().misfit = set_strategy(variants.back().job, strategy);
    }
  }
}

std::string assignment_name(const Job& job) {
  switch (job.shards.assignment) {
    case Assignment::random:
      return "random";
    case Assignment::spatial:
      return "spatial";
    case Assignment::files:
      return "files";
    case Assignment::each_label:
    case Assignment::first_label:
      return "by";
    default:
      return "contiguous";
  }
}

}  // namespace manifork
