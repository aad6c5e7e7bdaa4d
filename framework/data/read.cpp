#include "data/read.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "data/npy.hpp"
#include "data/text_file.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

Table read_file(const DataRequest& request, Index index, const RowRange& own_rows,
                bool first_rows_only, Team& team, Progress& progress) {
  const std::filesystem::path& path = request.files[index];
  const FileBytes file(path);
  progress.begin("reading " + printable(path.filename().string()),
                 std::ssize(file.view()) / team.size());
  return at_place(path.string(), [&] {
    if (NpyFile::recognises(file)) {
      const NpyFile array(file);
      const auto [first, last] =
          own_rows(first_rows_only ? std::min(array.rows(), preview_rows) : array.rows());
      return array.read(first, last, request.selection, index, progress);
    }
    return TextFile(file, request)
        .read(team, index, first_rows_only ? 1 << 20 : SIZE_MAX, progress);
  });
}

// What must agree among files for their rows to be pooled.
Json outline(const Table& table, const DataRequest& request, Index index) {
  const mf::Shape& shape = table.shape;
  const bool by_position = request.selection.columns.empty();
  std::vector<std::string> names = by_position ? table.names : std::vector<std::string>();
  for (std::string& name : names) {
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  }
  return {{"file", index},
          {"shape", std::vector(shape.extents, shape.extents + shape.rank)},
          {"names", fmt::format("{}", fmt::join(names, ", "))}};
}

mf::Shape shape_of(const Json& outlined) {
  const Json& extents = outlined["shape"];
  return extents.size() == 1 ? mf::Shape(extents[0].get<Index>())
                             : mf::Shape(extents[0], extents[1]);
}

void check_alike(const Json& first, const Json& other, const DataRequest& request) {
  const auto file = [&](const Json& outlined) { return request.files[outlined["file"]].string(); };
  if (shape_of(first).size() != shape_of(other).size() ||
      (first["shape"] != other["shape"] && first["shape"].size() == other["shape"].size())) {
    throw input_error("{}: expected rows of shape {}, as in {}, found {}", file(other),
                      first["shape"].dump(), file(first), other["shape"].dump());
  }
  const std::string expected = first["names"];
  const std::string found = other["names"];
  if (!expected.empty() && !found.empty() && expected != found) {
    throw input_error("{}: expected the columns {}, as in {}, found {}; name them in data.columns",
                      file(other), in_quotes(expected), file(first), in_quotes(found));
  }
}

}  // namespace

Part read_part(const DataRequest& request, const RowRange& own_rows, bool first_rows_only,
               Team& team, Progress& progress) {
  Part part;
  Json first;
  const auto compare = [&](const Json& outlined) {
    if (!first.is_null()) check_alike(first, outlined, request);
    if (first.is_null() || first["names"].get<std::string>().empty()) first = outlined;
  };
  const auto take = [&](Index index, Table table) {
    if (table.width() > 0) compare(outline(table, request, index));
    part.file_rows.push_back(table.rows());
    part.table.shape = table.shape;
    part.table.append(std::move(table));
  };
  if (request.files.size() == 1) {
    take(0, read_file(request, 0, own_rows, first_rows_only, team, progress));
    return part;
  }

  const auto communicator = in_process_communicator();
  Team alone(*communicator);
  const RowRange whole = [](Index rows) { return std::pair<Index, Index>(0, rows); };
  const Split files{std::ssize(request.files), team.size()};
  for (Index index = files.first(team.rank()); index < files.first(team.rank() + 1); ++index) {
    take(index, read_file(request, index, whole, first_rows_only, alone, progress));
  }
  const std::vector<std::string> outlines = team.all_gather(format_json(std::exchange(first, {})));
  for (const std::string& text : outlines) {
    if (const Json outlined = parse_json(text); !outlined.is_null()) compare(outlined);
  }
  if (!first.is_null()) part.table.shape = shape_of(first);
  return part;
}

std::string describe_place(const DataRequest& request, Place place) {
  const std::filesystem::path& path = request.files[place.file];
  const Index line = place.line;
  const FileBytes file(path);
  if (NpyFile::recognises(file)) return fmt::format("{}: row {} (from 0)", path.string(), line);
  const std::string id = TextFile(file, request).id_at(line);
  return fmt::format("{}: line {}{}", path.string(), line,
                     id.empty() ? "" : " (id " + in_quotes(id) + ")");
}

}  // namespace manifork
