#include "job/job.hpp"

#include <glob.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <sstream>

#include "job/job.schema.hpp"
#include "support/schema.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

namespace fs = std::filesystem;

// The files that a path names, with numbers in their names in numerical order.
std::vector<fs::path> expand(const fs::path& folder, const std::string& pattern) {
  const fs::path path = folder / pattern;
  if (pattern.find_first_of("*?[") == std::string::npos || exists(path)) return {path};
  std::string literal_folder;
  for (const char letter : folder.string()) {
    if (std::strchr("*?[\\", letter) != nullptr) literal_folder += '\\';
    literal_folder += letter;
  }
  glob_t found{};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only its expansion of ~ is unsafe.
  glob((fs::path(literal_folder) / pattern).c_str(), GLOB_NOSORT, nullptr, &found);
  std::vector<fs::path> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  if (files.empty()) throw input_error("data.path: no file matches {}", path.string());
  std::ranges::sort(files, [](const fs::path& a, const fs::path& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return files;
}

std::vector<fs::path> resolve_files(Json& path, const fs::path& folder) {
  std::vector<fs::path> files;
  for (const Json& pattern : path.is_array() ? path : Json::array({path})) {
    for (const fs::path& file : expand(folder, pattern)) files.push_back(file);
  }
  path = Json::array();
  for (const fs::path& file : files) path.push_back(absolute(file).string());
  std::vector<std::string> sorted = path;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    throw input_error("data.path: {} is listed twice", *twice);
  }
  if (files.size() == 1) path = Json(path[0]);
  return files;
}

Column as_column(const Json& value) {
  return value.is_string() ? Column(value.get<std::string>()) : Column(value.get<Index>());
}

DataRequest data_request(Json& data, const fs::path& folder) {
  DataRequest request{resolve_files(data["path"], folder), {}, {}};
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

ShardRequest shard_request(const Json& shards, Index files) {
  if (shards.is_null()) return {{}, files > 1 ? Assignment::files : Assignment::contiguous};
  if (shards.is_number()) return {shards.get<Index>()};
  ShardRequest request;
  if (shards.contains("count")) request.count = shards["count"].get<Index>();
  if (shards["assign"] == "random") request.assignment = Assignment::random;
  if (shards["assign"] == "files") {
    request.assignment = Assignment::files;
    if (files == 0 || request.count.value_or(files) != files) {
      throw input_error(R"(shards: "assign": "files" needs as many shards as files, found {})",
                        counted(files, "file"));
    }
  }
  return request;
}

// The job's choice of a kind, or else the loss's default. Options may come without a name.
Json with_default(const Json& document, const std::string& kind, const Manifest& loss) {
  Json value = document.value(kind, Json::object());
  if (value.is_object() && !value.contains("name")) {
    if (!loss.document["defaults"].contains(kind)) {
      throw input_error("{}: the loss '{}' has no default {}, so the job must name one", kind,
                        loss.name, kind);
    }
    value["name"] = loss.document["defaults"][kind];
  }
  return value;
}

void apply_override(Json& document, const std::string& setting) {
  const size_t equals = setting.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw input_error("--set: expected KEY=VALUE, found {}", in_quotes(setting));
  }
  std::istringstream keys(setting.substr(0, equals));
  Json* place = &document;
  std::string parent;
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

}  // namespace

Job::Job(const Json& given, const fs::path& folder, const Registry& registry) {
  static const Json schema = parse_json(job_schema);
  document = conform(given, schema, "");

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

  Json& rows = document["data"];
  if (rows.contains("path") == rows.contains("generate")) {
    throw input_error("data: expected either 'path' or 'generate', found {}",
                      rows.contains("path") ? "both" : "neither");
  }
  if (rows.contains("path")) {
    data = data_request(rows, folder);
  } else {
    for (const auto& item : rows.items()) {
      if (item.key() == "generate" || item.key() == "missing") continue;
      throw input_error("data.{}: applies to files, not to generated data", item.key());
    }
    generator = registry.choose_generator(rows["generate"], "data.generate");
    rows["generate"] = generator->options;
  }
  shards = shard_request(document.value("shards", Json()), std::ssize(data.files));

  if (document.contains("start") && document["start"].is_string()) {
    document["start"] = absolute(folder / document["start"].get<std::string>()).string();
  }
  stop = {document["stop"]["tolerance"], document["stop"]["max_rounds"],
          document["stop"].value("max_seconds", std::numeric_limits<double>::infinity())};
  seed = document["seed"];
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
