#include "run/result.hpp"

#include <algorithm>
#include <list>

#include "data/npy.hpp"
#include "run/checkpoint.hpp"

namespace manifork {
namespace {

constexpr Index largest_inline_estimate = 10'000;

// The files of the result that the folder holds, if any.
std::vector<std::string> earlier_files(const std::filesystem::path& folder) {
  try {
    return read_json_keys(folder / "result.json", {"files"}).at("files");
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace

std::unique_ptr<FolderLock> prepare_result_folder(const std::filesystem::path& folder) {
  std::error_code problem;
  create_directories(folder, problem);
  if (problem) {
    throw input_error("{}: cannot make the folder: {}", folder.string(), problem.message());
  }
  auto lock = std::make_unique<FolderLock>(folder);
  AtomicFile::sweep(folder);
  AtomicFile probe(folder / "result.json");
  try {
    // A full disk still takes an empty file.
    probe.write(std::string(4096, ' '));
    probe.flush();
  } catch (const mf::Error& error) {
    throw input_error("{}", error.what());
  }
  return lock;
}

void save_result(Result& result, const std::filesystem::path& folder) {
  std::list<AtomicFile> files;
  std::vector<std::string> names;
  const auto add = [&](const std::string& name, std::initializer_list<std::string_view> parts) {
    AtomicFile& file = files.emplace_back(folder / name);
    for (const std::string_view part : parts) file.write(part);
    file.finish();
    names.push_back(name);
  };
  add("estimate.npy", {npy_header({result.shape.extents, result.shape.extents + result.shape.rank}),
                       {reinterpret_cast<const char*>(result.estimate.data()),
                        result.estimate.size() * sizeof(double)}});
  add("model.cbor", {result.model->pack()});
  for (const auto& table : result.model->tables) add(table.first + ".csv", {table.second});
  for (const auto& [name, text] : result.files) add(name, {text});

  const bool large =
      result.estimate.size() > largest_inline_estimate && result.document.contains("estimate");
  Json estimate = large ? std::exchange(result.document["estimate"], nullptr) : Json();
  result.document["files"] = names;
  try {
    add("result.json", {format_json(result.document)});
    // result.json goes first and comes last, so it never stands beside the files of another run.
    const std::vector<std::string> earlier = earlier_files(folder);
    std::error_code ignored;
    remove(folder / "result.json", ignored);
    for (const std::string& name : earlier) {
      if (std::ranges::count(names, name) == 0 && name.find('/') == std::string::npos) {
        remove(folder / name, ignored);
      }
    }
    for (AtomicFile& file : files) file.commit();
    if (result.finished()) remove(folder / Checkpoint::file_name, ignored);
  } catch (const mf::Error&) {
    result.document.erase("files");
    if (large) result.document["estimate"] = std::move(estimate);
    throw;
  }
}

Json load_job(const std::filesystem::path& folder) {
  Json document = read_json_keys(folder / "result.json", {"format_version", "job"});
  const Json version = document.is_object() ? document.value("format_version", Json()) : Json();
  if (!version.is_number() || version > Result::format_version || !document["job"].is_object()) {
    throw input_error("{}: expected a result of format version up to {}, found {}", folder.string(),
                      Result::format_version, version.is_number() ? version.dump() : "none");
  }
  Json& job = document["job"];
  for (const char* key : {"manifold", "loss", "data", "seed"}) {
    if (!job.contains(key)) throw input_error("{}: the saved job lacks '{}'", folder.string(), key);
  }
  if (!job["data"].is_object() || !job["seed"].is_number_integer()) {
    throw input_error("{}: the saved job is damaged", folder.string());
  }
  return job;
}

std::unique_ptr<Model> load_model(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "model.cbor";
  const FileBytes file(path);
  auto model = std::make_unique<Model>();
  at_place(path.string(), [&] { model->unpack(file.view()); });
  return model;
}

mf::Vector load_estimate(const std::filesystem::path& folder) {
  load_job(folder);  // For its check of the version.
  const std::filesystem::path path = folder / "estimate.npy";
  const FileBytes file(path);
  const Cells cells = at_place(path.string(), [&] { return open_npy(file).cells; });
  mf::Vector values(cells.rows() * cells.width());
  cells.copy(0, cells.rows(), values.data());
  if (!values.allFinite()) throw input_error("{}: expected finite numbers", path.string());
  return values;
}

}  // namespace manifork
