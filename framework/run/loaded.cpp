#include "run/loaded.hpp"

#include <algorithm>

#include "data/matching.hpp"
#include "plugins/cpu_level.hpp"
#include "run/result.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

// Ranks must round alike to take the same steps, so all use the level of the weakest.
int common_cpu_level(Team& team) {
  return std::ranges::min(team.all_gather(std::vector{cpu_level()}));
}

// A list of numbers, or of rows of them.
std::vector<double> flattened(const Json& list) {
  std::vector<double> numbers;
  for (const Json& row : list) numbers.insert(numbers.end(), row.begin(), row.end());
  return numbers;
}

// Unless the job chooses the columns of held-out rows, they are matched with the data's by name.
void select_like(DataRequest& request, const Table& data) {
  const std::vector<std::string> names =
      fitted_names(data.label_names, request.selection.leading_labels, data.names);
  if (request.input_count() == 0 || !request.selection.columns.empty() || names.empty()) return;
  if (OtherFile file(request); !file.select(names)) file.check_order(names);
}

bool starts_from_model(const Job& job) {
  return job.document.contains("start") &&
         job.loss.manifest->document["data"]["warm_start"] == true;
}

std::unique_ptr<Model> earlier_model(const Job& job, const Dataset& data) {
  const Json& start = job.document["start"];
  if (!start.is_string())
    throw input_error("expected the folder of an earlier result, found a list");
  std::unique_ptr<Model> model = load_model(start.get<std::string>());
  const std::vector<Labels>& labels = data.table().labels;
  for (size_t k = 0; k < std::min(labels.size(), model->dictionaries.size()); ++k) {
    const std::vector<int32_t> codes = find_labels(labels[k].names, model->dictionaries[k]);
    const std::vector<double> values(codes.begin(), codes.end());
    model->put(fmt::format("labels/{}", k), mf::Shape(std::ssize(values)), values.data());
  }
  return model;
}

}  // namespace

Loaded::Loaded(const Job& job, Session& session, bool first_rows_only)
    : loader(session.registry, common_cpu_level(session.team), job.seed, job.manifold) {
  load_plugins(job, !session.folder.empty());
  const auto* reader = loader.load(*job.loss.manifest).find<mf_reader_table>(MF_READER);

  const auto source = [&](const JobData& keys, std::optional<Generator>& made, Index first_row) {
    DataSource result{keys.request, nullptr, first_row, 0, first_rows_only};
    result.request.reader = reader;
    if (!keys.generator) return result;
    // Held-out rows carry on where the data end, so the generator is told the data's size.
    Choice choice = *keys.generator;
    result.generated_rows = choice.options["rows"];
    if (first_row > 0) choice.options["rows"] = first_row;
    at_place(job.source, [&] { result.generator = &made.emplace(loader, choice); });
    return result;
  };
  ShardRequest shards = job.shards;
  if (!shards.count) shards.count = Checkpoint::resumed_shards(session);
  data.emplace(source(job.data, generator, 0), shards, job.seed, session.team, session.progress);
  if (job.test) {
    DataSource held_out = source(*job.test, test_generator, generator ? generator->rows() : 0);
    select_like(held_out.request, data->table());
    test = Dataset::whole(held_out, session.progress, data->dictionaries());
    if (test->row_shape().size() != data->row_shape().size()) {
      throw input_error("{}: expected {} in a row, as in the data, found {}", held_out.describe(),
                        counted(data->row_shape().size(), "number"), test->row_shape().size());
    }
  }
  if (!session.folder.empty()) checkpoint.emplace(job, *data, test.get(), session);
  if (test) test->release_names();
  if (generator) truth = generator->truth();
  create_loss(job);
}

Loaded::Loaded(const Job& job, Session& session, const Loaded& source, bool draws)
    : loader(session.registry, common_cpu_level(session.team), job.seed, job.manifold),
      test(source.test),
      truth(source.truth) {
  load_plugins(job, draws);
  data.emplace(*source.data, job.shards, job.seed, session.team);
  create_loss(job);
}

mf::Vector Loaded::true_point() const {
  if (!truth.contains("point") || !truth["point"].is_array()) return {};
  const std::vector<double> numbers = flattened(truth["point"]);
  return mf::view(numbers.data(), std::ssize(numbers));
}

void Loaded::load_plugins(const Job& job, bool draws) {
  loader.job() = job.document;
  if (draws) loader.job()["figures"] = true;
  loader.load(*job.manifold.manifest);
  loader.load(*job.loss.manifest);
  strategy.emplace(loader, job.strategy, report);
}

void Loaded::create_loss(const Job& job) {
  if (starts_from_model(job)) {
    earlier = at_place(job.source + ": start", [&] { return earlier_model(job, *data); });
  }

  if (!data->table().names.empty()) loader.job()["columns"] = data->table().names;
  if (!truth.is_null()) loader.job()["truth"] = truth;
  at_place(job.source, [&] { loss.emplace(loader, job.loss, report, *data); });
}

std::optional<mf::Vector> given_start(const Job& job, const mf::Manifold& space) {
  if (!job.document.contains("start") || starts_from_model(job)) return std::nullopt;
  const Json& start = job.document["start"];
  return at_place(job.source + ": start", [&] {
    const std::vector<double> numbers = start.is_array() ? flattened(start) : std::vector<double>();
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

}  // namespace manifork
