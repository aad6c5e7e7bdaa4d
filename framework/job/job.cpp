#include "job/job.hpp"

#include <algorithm>
#include <limits>
#include <sstream>

#include "job/job.schema.hpp"
#include "job/paths.hpp"
#include "manifork/abi.h"
#include "support/limits.hpp"
#include "support/schema.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

namespace fs = std::filesystem;

DataRequest data_request(const Json& data, const Json& wanted) {
  DataRequest request;
  request.dataset = data.value("dataset", "");
  request.format.skip = data.value("skip", Index{0});
  request.selection.leading_labels = wanted["labels"];
  if (wanted.contains("columns")) request.selection.fixed_width = wanted["columns"].get<Index>();
  request.selection.ignored_suffix = wanted.value("ignored_suffix", "");
  if (data.contains("group_by")) {
    request.selection.label = as_column(data["group_by"]);
    request.selection.label_key = "data.group_by";
  }
  for (const Json& column : data.value("columns", Json::array())) {
    request.selection.columns.push_back(as_column(column));
  }
  if (data.contains("weights")) request.selection.weights = as_column(data["weights"]);
  if (data.contains("id")) request.selection.id = as_column(data["id"]);
  request.selection.drop_missing = data["missing"] == "drop";
  if (data.contains("delimiter")) request.format.delimiter = data.value("delimiter", "")[0];
  if (data.contains("decimal")) request.format.decimal = data.value("decimal", "")[0];
  if (data.contains("header")) request.format.header = data["header"].get<bool>();
  if (data.contains("comments")) request.format.comments = data["comments"].get<bool>();
  return request;
}

const Json& schema_of_jobs() {
  static const Json schema = parse_json(job_schema);
  return schema;
}

// Held-out rows are read as the data are, unless they say otherwise.
void inherit_keys(Json& test, const Json& data) {
  for (const char* key : {"columns", "id", "missing"}) {
    if (data.contains(key) && !test.contains(key)) test[key] = data[key];
  }
  if (test.contains("generate") && test["generate"].is_object() && data.contains("generate")) {
    Json options = data["generate"];
    options.update(test["generate"]);
    test["generate"] = options;
  }
}

// The job's choice of a kind, or else the loss's default. Options may come without a name.
Json with_default(const Json& document, const std::string& kind, const Manifest& loss) {
  Json value = document.value(kind, Json::object());
  const Json& defaults = loss.document["defaults"];
  if (!defaults.contains(kind)) {
    if (value.is_string() || value.contains("name")) return value;
    throw input_error("{}: the loss '{}' has no default {}, so the job must name one", kind,
                      loss.name, kind);
  }
  const auto as_object = [](const Json& choice) {
    return choice.is_string() ? Json{{"name", choice}} : choice;
  };
  // A named manifold still gets the loss's options for it; a named strategy is taken as it stands.
  Json merged = as_object(defaults[kind]);
  const Json given = as_object(value);
  if (!given.contains("name") || (kind == "manifold" && given["name"] == merged["name"])) {
    merged.update(given);
    return merged;
  }
  return value;
}

}  // namespace

Job::Job(const Json& given, const fs::path& folder, const Registry& registry, JobArrays arrays)
    : document(given) {
  if (document.is_object() && !arrays.data.empty()) document.emplace("data", Json::object());
  if (document.is_object() && !arrays.test.empty()) document.emplace("test", Json::object());
  document = conform(document, schema_of_jobs(), "");

  loss = registry.choose("loss", document["loss"], "loss");
  manifold =
      registry.choose("manifold", with_default(document, "manifold", *loss.manifest), "manifold");
  strategy =
      registry.choose("strategy", with_default(document, "strategy", *loss.manifest), "strategy");
  loss.check_needs(*manifold.manifest);
  strategy.check_needs(*manifold.manifest);
  strategy.check_needs(*loss.manifest);
  document["manifold"] = manifold.options;
  document["loss"] = loss.options;
  document["strategy"] = strategy.options;

  data = read_data_keys(document["data"], "data", folder, *loss.manifest, registry,
                        std::move(arrays.data));
  grouped = data.request.selection.label.has_value();
  if (grouped && (loss.manifest->offers(MF_PHASES) || !loss.manifest->offers("gradient"))) {
    throw input_error("data.group_by: the loss '{}' cannot be fitted by groups",
                      loss.manifest->name);
  }
  shards = shard_request(document.value("shards", Json()), data.request, *loss.manifest);
  if (document.contains("test")) {
    if (loss.manifest->document["data"]["test"] == false) {
      throw input_error("test: the loss '{}' does not score held-out data", loss.manifest->name);
    }
    inherit_keys(document["test"], document["data"]);
    test = read_data_keys(document["test"], "test", folder, *loss.manifest, registry,
                          std::move(arrays.test));
    if (test->request.files_of_rank) {
      throw input_error("test.path: every rank reads all held-out rows, so it takes no {{rank}}");
    }
  }

  if (document.contains("start") && document["start"].is_string()) {
    document["start"] = absolute(folder / document["start"].get<std::string>()).string();
  }
  document["stop"].emplace("tolerance",
                           loss.manifest->document["defaults"].value("tolerance", 0.0));
  stop = {document["stop"]["tolerance"], document["stop"]["max_rounds"],
          document["stop"].value("max_seconds", std::numeric_limits<double>::infinity())};
  if (document.contains("uncertainty")) level = document["uncertainty"]["level"].get<double>();
  // A posterior is combined over shards, so a group's region needs the sandwich.
  const bool has_region =
      loss.manifest->offers(MF_SANDWICH) || (loss.manifest->offers(MF_POSTERIOR) && !grouped);
  if (level && loss.manifest->offers("gradient") && !has_region) {
    throw input_error("uncertainty: the loss '{}' gives none", loss.manifest->name);
  }
  further_starts = document["further_starts"];
  seed = document["seed"];
}

JobData read_data_keys(Json& keys, const std::string& place, const fs::path& folder,
                       const Manifest& loss, const Registry& registry,
                       std::vector<StoredArray> arrays) {
  keys = conform(keys, schema_of_jobs()["properties"]["data"], place);
  if (!arrays.empty() && (keys.contains("path") || keys.contains("generate"))) {
    throw input_error("{}: an array was given, so expected neither 'path' nor 'generate'", place);
  }
  if (arrays.empty() && keys.contains("path") == keys.contains("generate")) {
    throw input_error("{}: expected either 'path' or 'generate', found {}", place,
                      keys.contains("path") ? "both" : "neither");
  }
  if (keys.contains("weights") && loss.document["data"]["weights"] == false) {
    throw input_error("{}.weights: the loss '{}' takes no weights", place, loss.name);
  }
  JobData data{data_request(keys, loss.document["data"]), {}};
  if (keys.contains("path")) {
    at_place(place + ".path", [&] { resolve_paths(keys["path"], folder, data.request); });
  }
  data.request.arrays = std::move(arrays);
  if (keys.contains("generate")) {
    data.generator = registry.choose_generator(keys["generate"], place + ".generate");
    keys["generate"] = data.generator->options;
  }
  return data;
}

ShardRequest shard_request(const Json& value, DataRequest& data, const Manifest& loss) {
  Json shards =
      value.is_null() ? value : conform(value, schema_of_jobs()["properties"]["shards"], "shards");
  const Json& wanted = loss.document["data"];
  const Index files = data.input_count();
  ShardRequest request{{}, Assignment::contiguous, {}, wanted["targets"]};
  if (wanted.contains("rows_per_shard"))
    request.rows_per_shard = wanted["rows_per_shard"].get<Index>();
  if (shards.is_null() && files > 1 && !data.files_of_rank && !request.rows_per_shard &&
      wanted["labels"] == 0) {
    shards = {{"assign", "files"}};
  }
  if (!shards.is_object()) shards = shards.is_null() ? Json::object() : Json{{"count", shards}};
  if (shards.contains("count")) request.count = shards["count"].get<Index>();
  const std::string assign = shards.value("assign", "contiguous");

  if (wanted["labels"] != 0) {
    if (shards.contains("by") || data.selection.label || assign == "spatial" || assign == "files") {
      throw input_error("shards: the loss '{}' is sharded by its first column; give only a count",
                        loss.name);
    }
    request.assignment = Assignment::first_label;
  } else if (data.selection.label) {  // Each group is one shard.
    request = {{}, Assignment::each_label};
  } else if (shards.contains("by")) {
    if (request.count || assign != "contiguous") {
      throw input_error(
          "shards: 'by' makes a shard for each value, so it takes no count or assign");
    }
    data.selection.label = as_column(shards["by"]);
    data.selection.label_key = "shards.by";
    request.assignment = Assignment::each_label;
  } else if (assign == "files") {
    if (files == 0 || (request.count.value_or(files) != files && !data.files_of_rank)) {
      throw input_error(R"(shards: "assign": "files" needs as many shards as files, found {})",
                        counted(files, "file"));
    }
    request.assignment = Assignment::files;
  } else if (assign != "contiguous") {
    request.assignment = assign == "random" ? Assignment::random : Assignment::spatial;
  }
  return request;
}

Json in_schema_order(const Json& job) { return conform(job, schema_of_jobs(), ""); }

Column as_column(const Json& value) {
  return value.is_string() ? Column(value.get<std::string>()) : Column(value.get<Index>());
}

void apply_override(Json& document, const std::string& setting) {
  const size_t equals = setting.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw input_error("--set: expected KEY=VALUE, found {}", in_quotes(setting));
  }
  std::istringstream keys(setting.substr(0, equals));
  Json* place = &document;
  std::string parent;
  if (static_cast<size_t>(std::ranges::count(setting.substr(0, equals), '.')) >=
      limits::json_depth) {
    throw input_error("--set: nested deeper than the limit of {}", limits::json_depth);
  }
  for (std::string key; std::getline(keys, key, '.'); parent = key) {
    // The short forms open up: "sphere" is {"name": "sphere"}, and 8 shards are {"count": 8}.
    if (place->is_string()) *place = {{"name", *place}};
    if (place->is_number() && parent == "shards") *place = {{"count", *place}};
    if (!place->is_null() && !place->is_object()) {
      throw input_error("--set: {} has no keys, so it cannot take {}", in_quotes(parent),
                        in_quotes(key));
    }
    place = &(*place)[key];
  }
  *place = parse_argument(setting.substr(equals + 1));
}

Job read_job(const fs::path& file, const std::vector<std::string>& overrides,
             const Registry& registry) {
  Json document = read_json(file);
  if (document.is_object()) {
    for (const std::string& setting : overrides) apply_override(document, setting);
  }
  Job job = at_place(file.string(), [&] { return Job(document, file.parent_path(), registry); });
  job.source = file.string();
  return job;
}

Json parse_argument(const std::string& text) {
  const bool structured = text.starts_with('{') || text.starts_with('[');
  if (!structured && !Json::accept(text)) return text;
  return at_place(in_quotes(text), [&] { return parse_json(text); });
}

}  // namespace manifork
