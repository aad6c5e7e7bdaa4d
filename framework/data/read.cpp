#include "data/read.hpp"

#include <algorithm>

#include "data/generator.hpp"
#include "data/npy.hpp"
#include "data/text_file.hpp"
#include "manifork/host.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

constexpr Index preview_rows = 1000;
constexpr Index preview_bytes = 1 << 20;

// A text file in a layout that the loss's own reader knows.
class ForeignFile {
 public:
  ForeignFile(const FileBytes& file, const mf_reader_table* reader) : file_(file), reader_(reader) {
    if (reader == nullptr) return;
    naming_lines([&] { mf::call(reader->inspect, file.view().data(), size(), &info_); });
  }

  Index width() const { return info_.width; }

  Table read(const DataSource& source, Index index, Team& team, Progress& progress) const {
    constexpr Index step = 1 << 22;
    const Split bytes{source.first_rows_only ? std::min(size(), preview_bytes) : size(),
                      team.size()};
    const Index first = bytes.first(team.rank());
    const Index last = bytes.first(team.rank() + 1);
    std::vector<Table> parts((last - first) / step + 1);
    naming_lines([&] {
      mf::parallel_for(std::ssize(parts), [&](Index part) {
        const Index begin = first + part * step;
        const Index end = std::min(last, begin + step);
        const StoredArray array = parse(begin, end);
        Progress unwatched;
        parts[part] = array.read(0, array.cells.rows(), source.request.selection, index, unwatched);
        file_.release(file_.view().substr(begin, end - begin));
        progress.advance(end - begin);
      });
    });
    Table table;
    for (Table& part : parts) table.append(std::move(part));
    table.places = {};  // They count rows of each part, not lines.
    if (info_.rows >= 0 && !source.first_rows_only) {
      if (const Index rows = team.sum(table.rows()); rows != info_.rows) {
        throw input_error("expected the {} that the file states, found {}",
                          counted(info_.rows, "row"), rows);
      }
    }
    return table;
  }

 private:
  Index size() const { return std::ssize(file_.view()); }

  StoredArray parse(Index begin, Index end) const {
    struct Rows {
      Index width;
      std::vector<double> values;
    };
    const auto rows = std::make_shared<Rows>(Rows{width(), {}});
    const mf_emit_fn take = [](void* user, int64_t count, const double* values) {
      Rows& taken = *static_cast<Rows*>(user);
      taken.values.insert(taken.values.end(), values, values + count * taken.width);
    };
    mf::call(reader_->read, file_.view().data(), size(), begin, end, take, rows.get());
    const Index count = std::ssize(rows->values) / width();
    return {Cells(rows, rows->values.data(), count, CellLayout::doubles(width())),
            mf::Shape(width())};
  }

  void naming_lines(const std::function<void()>& work) const {
    try {
      work();
    } catch (const mf::Error& error) {
      if (error.row() < 0) throw;
      const auto line = 1 + std::ranges::count(file_.view().substr(0, error.row()), '\n');
      throw input_error("line {}: {}", line, error.what());
    }
  }

  const FileBytes& file_;
  const mf_reader_table* reader_;
  mf_file_info info_{0, -1};
};

Table read_file(const DataSource& source, Index index, const RowRange& own_rows, Team& team,
                Progress& progress) {
  const auto read_array = [&](const StoredArray& array) {
    const Index rows = array.cells.rows();
    const auto [first, last] =
        own_rows(source.first_rows_only ? std::min(rows, preview_rows) : rows);
    progress.begin("checking the numbers", last - first);
    return array.read(first, last, source.request.selection, index, progress);
  };
  if (!source.request.arrays.empty()) {
    return at_place(source.request.input_name(index),
                    [&] { return read_array(source.request.arrays[index]); });
  }
  const std::filesystem::path& path = source.request.files[index];
  const FileBytes file(path);
  progress.begin("reading " + printable(path.filename().string()),
                 std::ssize(file.view()) / team.size());
  return at_place(path.string(), [&] {
    if (is_npy(file)) return read_array(open_npy(file));
    if (const ForeignFile foreign(file, source.request.reader); foreign.width() > 0) {
      return foreign.read(source, index, team, progress);
    }
    return TextFile(file, source.request)
        .read(team, index, source.first_rows_only ? preview_bytes : SIZE_MAX, progress);
  });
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

Part read_files(const DataSource& source, Team& team, Progress& progress) {
  const auto communicator = in_process_communicator();
  Team alone(*communicator);
  const RowRange whole = [](Index rows) { return std::pair<Index, Index>(0, rows); };
  const Split files{source.request.input_count(), team.size()};
  const Index first = files.first(team.rank());
  std::vector<Table> tables;
  for (Index index = first; index < files.first(team.rank() + 1); ++index) {
    tables.push_back(read_file(source, index, whole, alone, progress));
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

}  // namespace

Part read_part(const DataSource& source, const RowRange& own_rows, Team& team, Progress& progress) {
  const Selection& selection = source.request.selection;
  Part part;
  if (source.generator != nullptr) {
    const Index rows = source.generated_rows;
    const auto range = own_rows(source.first_rows_only ? std::min(rows, preview_rows) : rows);
    part.table = at_place(source.describe(), [&] {
      return source.generator->read(source.first_generated_row + range.first,
                                    source.first_generated_row + range.second, selection, progress);
    });
  } else if (source.request.input_count() == 1) {
    part.table = read_file(source, 0, own_rows, team, progress);
  } else {
    part = read_files(source, team, progress);
  }
  part.table.labels.resize(selection.leading_labels + (selection.label ? 1 : 0));
  for (Labels& labels : part.table.labels) labels.encode(team);
  return part;
}

void select_like(DataRequest& request, std::vector<std::string> label_names,
                 const std::vector<std::string>& names) {
  if (request.input_count() == 0 || !request.selection.columns.empty() || names.empty()) return;
  std::vector<std::string> wanted = std::move(label_names);
  wanted.resize(request.selection.leading_labels);
  wanted.insert(wanted.end(), names.begin(), names.end());
  const std::vector<std::string> header = peek_columns(request);
  const auto present = [&](const std::string& name) {
    return std::ranges::count_if(header, [&](const auto& own) { return same_name(own, name); }) ==
           1;
  };
  if (std::ranges::all_of(wanted, present))
    request.selection.columns.assign(wanted.begin(), wanted.end());
}

std::vector<std::string> peek_columns(const DataRequest& request) {
  if (!request.arrays.empty()) {
    std::vector<std::string> names = request.arrays[0].names;
    names.resize(request.arrays[0].cells.width());
    return names;
  }
  const FileBytes file(request.files[0]);
  return at_place(request.files[0].string(), [&] {
    if (is_npy(file)) return std::vector<std::string>(open_npy(file).cells.width());
    if (const Index width = ForeignFile(file, request.reader).width(); width > 0) {
      return std::vector<std::string>(width);
    }
    DataRequest any_columns = request;
    any_columns.selection = {};
    TextLayout layout = detect_layout(file.view(), any_columns);
    layout.names.resize(layout.width);
    return layout.names;
  });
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
  if (!request.arrays.empty()) {
    return fmt::format("{}: row {} (from 0)", request.input_name(place.file), line);
  }
  const std::filesystem::path& path = request.files[place.file];
  const FileBytes file(path);
  if (is_npy(file)) return fmt::format("{}: row {} (from 0)", path.string(), line);
  const std::string id = TextFile(file, request).id_at(line);
  return fmt::format("{}: line {}{}", path.string(), line,
                     id.empty() ? "" : " (id " + in_quotes(id) + ")");
}

}  // namespace manifork
