#include "run/groups.hpp"

#include "run/rivals.hpp"
#include "run/uncertainty.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

// A group's message: these, then its point, then the point in the user's layout.
enum Field { value, gradient_norm, converged, ambiguous, first_coordinate };

// Collective: what this rank made for its groups, joined with the other ranks', in group order.
Json gather_regions(std::vector<Json> own, Team& team) {
  Json all = Json::array();
  for (const std::string& text : team.all_gather(Json(std::move(own)).dump())) {
    for (Json& region : Json::parse(text)) all.push_back(std::move(region));
  }
  return all;
}

}  // namespace

GroupFits fit_groups(const Job& job, const ShardedLoss& loss, const mf::Problem& problem,
                     const std::optional<mf::Vector>& start, Rounds& rounds, Team& team,
                     Report& report, Progress& progress) {
  const Dataset& data = loss.data();
  const mf::Manifold& space = loss.space();
  const mf::Shape shape = space.row_shape();
  const std::vector<std::string>& names = data.table().labels.back().names;
  std::vector<Json> regions(job.level ? data.local_count() : 0);
  mf::Batch messages(data.shard_count(), first_coordinate + space.size() + shape.size());
  progress.begin("fitting groups", data.local_count());
  const auto fit_group = [&](Index group, mf::VectorSpan message) {
    const Fit fit = fit_shard(loss, group, start, job);
    if (job.level) {
      regions[group - data.first_local()] =
          shard_uncertainty(problem, group, fit.point, *job.level);
    }
    message << fit.at->value, space.norm(fit.point, fit.at->gradient), fit.converged() ? 1 : 0,
        fit.rivalled || fit.flat ? 1 : 0, fit.point, space.write(fit.point);
    progress.advance(1);
  };
  rounds.gather(messages.cols(), fit_group, messages.data());
  Json all_regions = job.level ? gather_regions(std::move(regions), team) : Json();

  GroupFits fits{Json::object(), mf::Batch(messages.rows(), space.size()),
                 mf::Batch(messages.rows(), shape.size()), "converged",
                 "every group is at its optimum"};
  // Appended directly, since inserting by key would search all the earlier ones.
  auto& entries = fits.groups.get_ref<Json::object_t&>();
  entries.reserve(names.size());
  for (const std::string& name : names) entries.emplace_back(name, nullptr);
  mf::parallel_for(data.shard_count(), [&](Index group) {
    const auto message = messages.row(group);
    const bool weightless = data.shard_shares()[group] == 0;
    fits.points.row(group) = message.segment(first_coordinate, space.size());
    fits.estimates.row(group) = message.tail(shape.size());
    if (weightless) {
      fits.points.row(group).fill(mf::unknown);
      fits.estimates.row(group).fill(mf::unknown);
    }
    Json& record = entries.data()[group].second = Json::object();
    record.get_ref<Json::object_t&>().reserve(6);
    record["estimate"] = weightless ? Json() : json_array(shape, &fits.estimates(group, 0));
    record["loss"] = weightless ? mf::unknown : message[value];
    record["rows"] = data.shard_rows()[group];
    record["status"] = weightless ? "no_weight" : message[converged] != 0 ? "converged" : "stalled";
    if (message[ambiguous] != 0) record["unique"] = false;
    if (job.level) record["uncertainty"] = std::move(all_regions[group]);
  });

  std::vector<Index> stalled;
  std::vector<Index> doubtful;
  for (Index group = 0; group < data.shard_count(); ++group) {
    const auto message = messages.row(group);
    if (data.shard_shares()[group] > 0 && message[converged] == 0) stalled.push_back(group);
    if (message[ambiguous] != 0) doubtful.push_back(group);
    fits.loss += data.shard_shares()[group] * message[value];
    fits.gradient_norm = std::max(fits.gradient_norm, message[gradient_norm]);
  }
  const auto some = [&](const std::vector<Index>& groups) {
    return fmt::format("{}, such as {}", counted(std::ssize(groups), "group"),
                       in_quotes(names[groups[0]]));
  };
  if (!doubtful.empty()) {
    report.warn(
        fmt::format("the minimum is not unique in {}: each has the best of the local minima found",
                    some(doubtful)));
  }
  if (!stalled.empty()) {
    fits.status = "stalled";
    fits.message = "the optimum was not reached in " + some(stalled);
  }
  return fits;
}

}  // namespace manifork
