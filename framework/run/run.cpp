#include "run/run.hpp"

#include <algorithm>
#include <cmath>

#include "plugins/cpu_level.hpp"
#include "report/run_figures.hpp"
#include "report/run_page.hpp"
#include "run/fitting.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace manifork {
namespace {

void warn_of_waste(const Dataset& data, const Team& team, Report& report) {
  if (const auto empty = std::ranges::count(data.shard_shares(), 0.0); empty > 0) {
    report.warn(fmt::format("{} of the {} shards hold no data", empty, data.shard_count()));
  }
  if (data.shard_count() < team.size()) {
    report.warn(fmt::format("with {}, {} of the {} ranks are idle",
                            counted(data.shard_count(), "shard"), team.size() - data.shard_count(),
                            team.size()));
  }
}

// Collective: a plugin may have warned on one rank only.
std::vector<std::string> all_warnings(Report& report, Team& team) {
  for (const std::string& text : team.all_gather(format_json(report.warnings()))) {
    for (const Json& warning : parse_json(text)) report.warn(warning);
  }
  return report.warnings();
}

Json describe_history(const std::vector<Round>& rounds) {
  Json history = Json::array();
  for (const Round& round : rounds) {
    Json record = {{"round", history.size() + 1}};
    record.update(round.notes);
    record["bytes"] = round.bytes;
    record["seconds"] = round.seconds;
    history.push_back(std::move(record));
  }
  return history;
}

Json job_as_run(const Job& job, const Dataset& data) {
  Json document = job.document;
  const Assignment assignment = job.shards.assignment;
  if (assignment == Assignment::each_label) return in_schema_order(document);
  if (!document["shards"].is_object()) {
    document["shards"] = {{"count", 0},
                          {"assign", assignment == Assignment::files ? "files" : "contiguous"}};
  }
  document["shards"]["count"] = data.shard_count();
  return in_schema_order(document);
}

}  // namespace

Result solve(const Job& job, Loaded& loaded, Session& session, int threads,
             const Stopwatch& clock) {
  const Dataset& data = *loaded.data;
  session.team.agree();
  const double load_seconds = clock.seconds();

  Fitting fitting(job, loaded, session);
  Result result = fitting.run();
  const Rounds& rounds = fitting.rounds();
  const double solve_seconds = rounds.seconds();

  if (result.model) result.model->collect(session.team);
  warn_of_waste(data, session.team, loaded.report);
  Json& document = result.document;
  for (const auto& section : loaded.report.sections().items()) {
    if (section.key() != "figures") document[section.key()] = section.value();
  }
  document.update(
      {{"rounds", rounds.history().size()},
       {"bytes", rounds.bytes()},
       {"rows", data.rows()},
       {"rows_dropped", data.rows_dropped()},
       {"shards", data.shard_count()},
       {"ranks", session.team.size()},
       {"threads", threads},
       {"seconds", {{"load", load_seconds}, {"solve", solve_seconds}, {"total", clock.seconds()}}},
       {"warnings", all_warnings(loaded.report, session.team)},
       {"history", describe_history(rounds.history())},
       {"job", job_as_run(job, data)},
       {"plugins", loaded.loader.describe_loaded()},
       {"format_version", Result::format_version}});
  if (session.resume) document["rounds_resumed"] = loaded.checkpoint->rounds_replayed();
  if (!loaded.truth.is_null()) document["truth"] = loaded.truth;
  // Last, since adding a key to an ordered object copies the values that it has.
  if (job.grouped) {
    document["groups"] = std::move(result.groups);
  } else {
    document["estimate"] = json_array(result.shape, result.estimate.data());
  }
  return result;
}

Result run(const Job& job, Session& session) {
  const int threads = session.thread_count();
  Result result;
  with_threads(threads, [&] {
    const Stopwatch clock;
    Loaded loaded(job, session, false);
    result = solve(job, loaded, session, threads, clock);
    if (session.folder.empty() || session.team.rank() != 0) return;
    session.progress.begin("drawing the report");
    result.files["report.html"] =
        run_page(job.source, result.document, run_figures(job, loaded, result));
  });
  return result;
}

Index validate(const Job& job, Session& session) {
  Index rows = 0;
  with_threads(session.thread_count(), [&] {
    Loaded loaded(job, session, true);
    // A set-up would judge the first rows as if they were all.
    if (job.loss.manifest->offers(MF_PHASES)) {
      loaded.loss->prepare_shards();
    } else {
      const Fitting prepared(job, loaded, session);
    }
    session.team.agree();
    rows = loaded.data->rows();
  });
  return rows;
}

Json generate(const Choice& generator, uint64_t seed, const std::filesystem::path& file,
              Session& session) {
  Loader loader(session.registry, cpu_level(), seed);
  const Generator rows(loader, generator);
  with_threads(session.thread_count(), [&] {
    if (session.team.rank() == 0) rows.write(file, session.progress);
  });
  return rows.truth();
}

}  // namespace manifork
