#include <fmt/format.h>

#include <manifork/framework.hpp>

#include "run/run.hpp"

namespace manifork {
namespace {

StoredArray stored(const ArrayView& array) {
  const std::vector<Index> extents(array.shape.begin(), array.shape.end());
  if (extents.empty() || extents.size() > 3) {
    throw input_error("expected a shape of 1 to 3 extents, found {}", extents.size());
  }
  std::vector<Index> strides(extents.size());
  Index bytes = sizeof(double);
  bool overflows = false;
  for (Index axis = std::ssize(extents) - 1; axis >= 0; --axis) {
    strides[axis] = bytes;
    overflows |= __builtin_mul_overflow(strides[axis], array.shape[axis], &bytes);
  }
  if (overflows || static_cast<size_t>(bytes) != array.values.size_bytes()) {
    throw input_error("the shape {} does not fit the {} values", fmt::join(array.shape, " x "),
                      array.values.size());
  }
  StoredArray result = StoredArray::in_place(nullptr, array.values.data(), "=f8", extents, strides);
  if (array.columns.empty()) return result;
  if (std::ssize(array.columns) != result.cells.width()) {
    throw input_error("expected a name for each of {} columns, found {}", result.cells.width(),
                      array.columns.size());
  }
  result.names = array.columns;
  result.has_header = true;
  return result;
}

std::vector<StoredArray> stored(const std::vector<ArrayView>& arrays, const char* key) {
  std::vector<StoredArray> all;
  all.reserve(arrays.size());
  for (const ArrayView& array : arrays) {
    all.push_back(at_place(fmt::format("{}[{}]", key, all.size()), [&] { return stored(array); }));
  }
  return all;
}

Result run_alone(std::string_view text, const JobInputs& inputs) {
  if (inputs.threads < 0 || inputs.threads > 1024) {
    throw input_error("threads: expected 0 to 1024, found {}", inputs.threads);
  }
  for (const auto& folder : inputs.plugins) {
    if (!is_directory(folder)) throw input_error("plugins: {} is not a folder", folder.string());
  }
  const Registry registry(plugin_search_path(inputs.plugins));
  const Json document = at_place("job", [&] { return parse_json(text); });
  const Job job(document, "", registry, {stored(inputs.data, "data"), stored(inputs.test, "test")});

  const auto communicator = in_process_communicator();
  Team team(*communicator);
  Session session{team, registry};
  if (inputs.threads > 0) session.threads = inputs.threads;
  session.folder = inputs.out;
  const auto lock = inputs.out.empty() ? nullptr : prepare_result_folder(inputs.out);
  Result result = run(job, session);
  if (!inputs.out.empty()) save_result(result, inputs.out);
  return result;
}

}  // namespace

JobResult run_job(std::string_view job, const JobInputs& inputs) {
  try {
    const Result result = run_alone(job, inputs);
    return {result.document["status"],
            result.finished(),
            {result.estimate.begin(), result.estimate.end()},
            std::vector<size_t>(result.shape.extents, result.shape.extents + result.shape.rank),
            format_json(result.document)};
  } catch (const mf::Error& error) {
    if (error.status() == MF_BAD_INPUT) throw std::invalid_argument(error.what());
    throw std::runtime_error(error.what());
  }
}

}  // namespace manifork
