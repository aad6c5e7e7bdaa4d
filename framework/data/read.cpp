#include "data/read.hpp"

#include <malloc.h>

#include <algorithm>
#include <sstream>

#include "data/columns.hpp"
#include "data/generator.hpp"
#include "support/json.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

constexpr Index preview_rows = 1000;
constexpr size_t preview_bytes = 1 << 20;

// Mapped arrays may take half of the memory, which leaves the rest for solving.
bool must_stream(const DataRequest& request, Index first, Index last) {
  double bytes = 0;
  for (Index index = first; index < last && request.arrays.empty(); ++index) {
    std::error_code reported_on_opening;
    const uintmax_t size = file_size(request.files[index], reported_on_opening);
    if (!reported_on_opening) bytes += static_cast<double>(size);
  }
  return bytes > memory_allowance() / 2;
}

Table read_input(const DataSource& source, Index index, bool streamed, const RowRange& own_rows,
                 Team& team, Progress& progress) {
  const RowRange wanted = [&](Index rows) {
    return own_rows(source.first_rows_only ? std::min(rows, preview_rows) : rows);
  };
  return Input(source.request, index, streamed)
      .read(wanted, source.first_rows_only ? preview_bytes : SIZE_MAX, team, progress);
}

// What must agree among files for their rows to be pooled: that of the first file with rows.
class Outline {
 public:
  Outline(const std::vector<Table>& tables, Index first_file, const DataRequest& request,
          Team& team)
      : request_(request) {
    Json own;
    const auto has_rows = [](const Table& table) { return table.rows() > 0; };
    if (const auto table = std::ranges::find_if(tables, has_rows); table != tables.end()) {
      own = {first_file + (table - tables.begin()), table->shape.rank, table->shape.extents,
             table->names, table->label_names};
    }
    const std::vector<uint8_t> packed = Json::to_cbor(own);
    for (const std::string& bytes : team.all_gather(std::string(packed.begin(), packed.end()))) {
      const Json first = Json::from_cbor(bytes);
      if (first.is_null()) continue;
      file_ = first[0];
      model_.shape = mf_shape{first[1], {first[2][0], first[2][1]}};
      model_.names = first[3];
      model_.label_names = first[4];
      break;
    }
  }

  // Columns that were not chosen by the job are matched by name.
  void conform(Table& table, Index file) const {
    if (table.rows() > 0) {
      at_place(request_.input_name(file), [&] { check(table); });
    }
    describe(table);
  }

  void describe(Table& table) const {
    table.shape = model_.shape;
    table.names = model_.names;
    table.label_names = model_.label_names;
  }

 private:
  void check(Table& table) const {
    const std::string first = request_.input_name(file_);
    const mf::Shape& shape = model_.shape;
    if (table.width() != shape.size() ||
        (table.shape.rank == shape.rank && table.shape.extents[0] != shape.extents[0])) {
      throw input_error("expected rows of the shape in {}, with {}, found {}", first,
                        counted(shape.size(), "number"), table.width());
    }
    if (!request_.selection.columns.empty() || table.names.empty() || model_.names.empty()) return;
    if (!std::ranges::equal(table.label_names, model_.label_names, same_name)) {
      throw input_error("expected the columns in the order of {}; name them in data.columns",
                        first);
    }
    if (std::ranges::equal(table.names, model_.names, same_name)) return;
    Selection by_name;
    by_name.columns.assign(model_.names.begin(), model_.names.end());
    table.reorder(at_place("the columns differ from those of " + first, [&] {
      return find_columns(by_name, table.names, table.width()).values;
    }));
  }

  const DataRequest& request_;
  Index file_ = 0;
  Table model_;
};

// Collective. This rank reads the files [first, last).
Part read_files(const DataSource& source, Index first, Index last, Team& team, Progress& progress) {
  const auto communicator = in_process_communicator();
  Team alone(*communicator);
  const RowRange whole = [](Index rows) { return std::pair<Index, Index>(0, rows); };
  const bool streamed = must_stream(source.request, first, last);
  std::vector<Table> tables;
  for (Index index = first; index < last; ++index) {
    tables.push_back(read_input(source, index, streamed, whole, alone, progress));
  }
  const Outline outline(tables, first, source.request, team);
  Part part;
  for (Table& table : tables) {
    outline.conform(table, first + std::ssize(part.file_rows));
    part.file_rows.push_back(table.rows());
    part.table.append(std::move(table));
  }
  outline.describe(part.table);
  return part;
}

// Where ranks share a disk, a site that has no rank can be seen, and must not be left out unsaid.
void check_no_site_is_left(const DataRequest& request, int ranks) {
  std::vector<std::filesystem::path> files;
  try {
    files = request.files_of_rank(ranks);
  } catch (const mf::Error&) {  // No file matches.
  }
  for (const std::filesystem::path& file : files) {
    if (std::error_code unreadable; !exists(file, unreadable)) continue;
    throw input_error(
        "data.path: {} is for rank {}, but the run has only {}; start a rank for each "
        "site, or name the files without {{rank}}",
        file.string(), ranks, counted(ranks, "rank"));
  }
}

// Collective. Lists the files of all ranks in the request, and returns which are this rank's.
std::pair<Index, Index> find_own_files(DataRequest& request, Team& team) {
  std::string own;
  for (const std::filesystem::path& file : request.files_of_rank(team.rank())) {
    own += file.string() + '\0';
  }
  request.files.clear();
  std::vector<Index> starts{0};
  for (const std::string& names : team.all_gather(own)) {
    std::istringstream list(names);
    for (std::string name; std::getline(list, name, '\0');) request.files.emplace_back(name);
    starts.push_back(std::ssize(request.files));
  }
  std::vector<std::filesystem::path> sorted = request.files;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    throw input_error("data.path: {} matches the path of two ranks, so its rows would count twice",
                      twice->string());
  }
  return {starts[team.rank()], starts[team.rank() + 1]};
}

}  // namespace

Part read_part(DataSource& source, const RowRange& own_rows, Team& team, Progress& progress) {
  const Selection& selection = source.request.selection;
  Part part;
  if (source.generator != nullptr) {
    const Index rows = source.generated_rows;
    const auto range = own_rows(source.first_rows_only ? std::min(rows, preview_rows) : rows);
    part.table = at_place(source.describe(), [&] {
      return source.generator->read(source.first_generated_row + range.first,
                                    source.first_generated_row + range.second, selection, progress);
    });
  } else if (source.request.files_of_rank) {
    if (!source.first_rows_only) check_no_site_is_left(source.request, team.size());
    const auto [first, last] = find_own_files(source.request, team);
    part = read_files(source, first, last, team, progress);
  } else if (source.request.input_count() == 1) {
    const bool streamed = must_stream(source.request, 0, 1);
    part.table = read_input(source, 0, streamed, own_rows, team, progress);
  } else {
    const Split files{source.request.input_count(), team.size()};
    part =
        read_files(source, files.first(team.rank()), files.first(team.rank() + 1), team, progress);
  }
  part.table.labels.resize(selection.leading_labels + (selection.label ? 1 : 0));
  for (Labels& labels : part.table.labels) {
    labels.encode(team);
    malloc_trim(0);  // The keys were in many small blocks, which free() alone does not give back.
  }
  return part;
}

std::string DataSource::describe() const {
  if (generator != nullptr) return "data.generate";
  const std::string first = request.input_name(0);
  const Index others = request.input_count() - 1;
  return others == 0
             ? first
             : fmt::format("{} and {}", first,
                           counted(others, request.arrays.empty() ? "other file" : "other"));
}

std::string DataSource::describe(Place place) const {
  const Index line = place.line;
  if (generator != nullptr) return fmt::format("data.generate: row {}", line);
  return request.input_name(place.file) + ": " +
         Input(request, place.file, true).describe_line(line);
}

}  // namespace manifork
