#include "run/result.hpp"

#include "data/npy.hpp"
#include "support/files.hpp"

namespace manifork {
namespace {

constexpr Index largest_inline_estimate = 10'000;

}  // namespace

void prepare_result_folder(const std::filesystem::path& folder) {
  std::error_code problem;
  create_directories(folder, problem);
  if (problem) {
    throw input_error("{}: cannot make the folder: {}", folder.string(), problem.message());
  }
  const AtomicFile probe(folder / "result.json");
}

void save_result(Result& result, const std::filesystem::path& folder) {
  if (result.estimate.size() > largest_inline_estimate) result.document.erase("estimate");
  result.document["estimate_file"] = "estimate.npy";

  AtomicFile array(folder / "estimate.npy");
  array.write(npy_header({result.shape.extents, result.shape.extents + result.shape.rank}));
  array.write({reinterpret_cast<const char*>(result.estimate.data()),
               result.estimate.size() * sizeof(double)});
  AtomicFile document(folder / "result.json");
  document.write(format_json(result.document));
  document.finish();
  array.commit();
  document.commit();
}

mf::Vector load_estimate(const std::filesystem::path& folder) {
  const Json document = read_json(folder / "result.json");
  const Json version = document.is_object() ? document.value("format_version", Json()) : Json();
  if (!version.is_number() || version > Result::format_version) {
    throw input_error("{}: expected a result of format version up to {}, found {}", folder.string(),
                      Result::format_version, version.dump());
  }
  const std::filesystem::path path = folder / "estimate.npy";
  const FileBytes file(path);
  return at_place(path.string(), [&] {
    const NpyFile array(file);
    Progress unwatched;
    const Table table = array.read(0, array.rows(), {}, 0, unwatched);
    mf::Vector values(table.rows() * table.width());
    if (values.size() == 0) return values;
    return mf::Vector(mf::view(table.read(0, table.rows(), values.data()), values.size()));
  });
}

}  // namespace manifork
