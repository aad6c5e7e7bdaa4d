#include "run/run.hpp"

#include <algorithm>
#include <cmath>

#include "data/generator.hpp"
#include "plugins/cpu_level.hpp"
#include "run/problem.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace manifork {
namespace {

// Ranks must round alike to take the same steps, so all use the level of the weakest.
int common_cpu_level(Team& team) {
  return std::ranges::min(team.all_gather(std::vector{cpu_level()}));
}

int thread_count(Session& session) {
  return session.threads.value_or(default_threads(session.team));
}

std::optional<mf::Vector> given_start(const Job& job, const mf::Manifold& space) {
  if (!job.document.contains("start")) return std::nullopt;
  const Json& start = job.document["start"];
  return at_place(job.source + ": start", [&] {
    std::vector<double> numbers;
    if (start.is_array()) {
      for (const Json& row : start) numbers.insert(numbers.end(), row.begin(), row.end());
    }
    const mf::Vector row = start.is_array()
                               ? mf::Vector(mf::view(numbers.data(), std::ssize(numbers)))
                               : load_estimate(start.get<std::string>());
    if (row.size() != space.row_shape().size()) {
      throw input_error("expected a point of {} numbers, found {}", space.row_shape().size(),
                        row.size());
    }
    return space.read(row);
  });
}

// A job's plugins and data, loaded in the order in which their errors are cheapest to find.
struct Loaded {
  Loaded(const Job& job, Session& session, bool first_rows_only)
      : loader(session.registry, common_cpu_level(session.team), job.seed, job.manifold) {
    loader.load(*job.manifold.manifest);
    loader.load(*job.loss.manifest);
    strategy.emplace(loader, job.strategy, report);
    if (job.generator) {
      at_place(job.source + ": data.generate", [&] { generator.emplace(loader, *job.generator); });
    }
    data.emplace(DataSource{job.data, generator ? &*generator : nullptr, first_rows_only},
                 job.shards, job.seed, session.team, session.progress);
    at_place(job.source, [&] { loss.emplace(loader, job.loss, report, *data); });
    start = given_start(job, loss->space());
  }

  Loader loader;
  Report report;
  std::optional<PluginContext> strategy;
  std::optional<Generator> generator;
  std::optional<Dataset> data;
  std::optional<ShardedLoss> loss;
  std::optional<mf::Vector> start;
};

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
    if (!std::isnan(round.loss)) {
      record["loss"] = round.loss;
      record["gradient_norm"] = round.gradient_norm;
    }
    record["bytes"] = round.bytes;
    record["seconds"] = round.seconds;
    history.push_back(std::move(record));
  }
  return history;
}

Json job_as_run(const Job& job, const Dataset& data) {
  constexpr std::array assignments{"contiguous", "random", "files"};
  Json document = job.document;
  document["shards"] = {{"count", data.shard_count()},
                        {"assign", assignments.at(static_cast<size_t>(job.shards.assignment))}};
  return document;
}

Result load_and_solve(const Job& job, Session& session, int threads) {
  const Stopwatch clock;
  Loaded loaded(job, session, false);
  const Dataset& data = *loaded.data;
  const mf::Manifold& space = loaded.loss->space();
  session.team.agree();
  const double load_seconds = clock.seconds();

  session.progress.begin("checking the rows");
  session.solving = true;
  Rounds rounds(data, session.team, job.stop, session.interrupted);
  loaded.loss->prepare();
  session.progress.begin("solving");
  const Fit fit =
      HostedProblem(*loaded.loss, rounds, job.stop.tolerance, loaded.start, session.progress)
          .solve(*loaded.strategy);
  const double solve_seconds = rounds.seconds();

  warn_of_waste(data, session.team, loaded.report);
  if (fit.flat) {
    loaded.report.warn("the minimum is not unique: points beside the estimate fit equally well");
  }
  Result result{{}, space.row_shape(), space.write(fit.point)};
  result.document = {
      {"status", fit.status},
      {"message", fit.message},
      {"estimate", json_array(result.shape, result.estimate.data())},
      {"loss", fit.loss},
      {"gradient_norm", fit.gradient_norm},
      {"rounds", rounds.history().size()},
      {"bytes", rounds.bytes()},
      {"rows", data.rows()},
      {"rows_dropped", data.rows_dropped()},
      {"shards", data.shard_count()},
      {"ranks", session.team.size()},
      {"threads", threads},
      {"seconds", {{"load", load_seconds}, {"solve", solve_seconds}, {"total", clock.seconds()}}},
      {"metrics", loaded.report.values()},
      {"warnings", all_warnings(loaded.report, session.team)},
      {"history", describe_history(rounds.history())},
      {"job", job_as_run(job, data)},
      {"plugins", loaded.loader.describe_loaded()},
      {"format_version", Result::format_version}};
  if (loaded.generator) result.document["truth"] = loaded.generator->truth();
  return result;
}

}  // namespace

Result run(const Job& job, Session& session) {
  const int threads = thread_count(session);
  Result result;
  with_threads(threads, [&] { result = load_and_solve(job, session, threads); });
  return result;
}

Index validate(const Job& job, Session& session) {
  Index rows = 0;
  with_threads(thread_count(session), [&] {
    Loaded loaded(job, session, true);
    loaded.loss->prepare();
    session.team.agree();
    rows = loaded.data->rows();
  });
  return rows;
}

Json generate(const Choice& generator, uint64_t seed, const std::filesystem::path& file,
              Session& session) {
  Loader loader(session.registry, cpu_level(), seed);
  const Generator rows(loader, generator);
  with_threads(thread_count(session), [&] {
    if (session.team.rank() == 0) rows.write(file, session.progress);
  });
  return rows.truth();
}

}  // namespace manifork
