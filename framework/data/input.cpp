#include "data/input.hpp"

#include "data/foreign_file.hpp"
#include "data/npy.hpp"
#include "data/text_file.hpp"
#include "support/text.hpp"

namespace manifork {

Input::Input(const DataRequest& request, Index index, bool streamed)
    : request_(request), index_(index), name_(request.input_name(index)) {
  if (!request.arrays.empty()) {
    array_ = request.arrays[index];
    return;
  }
  const std::filesystem::path& path = request.files[index];
  const auto disk = std::make_shared<const DiskFile>(path);
  const std::string head = disk->head(8192);
  if (is_hdf5(head)) {
    array_ = at_place(name_, [&] {
      return dataset_.emplace(path, request.dataset).in_place(path, disk, streamed);
    });
  } else if (!request.dataset.empty()) {
    throw input_error("{}: data.dataset is set, but this is not an HDF5 file", name_);
  } else if (is_npy(head) && streamed) {
    array_ = at_place(name_, [&] { return stream_npy(disk); });
  } else if (const FileBytes file(path); is_npy(file.view())) {
    array_ = at_place(name_, [&] { return open_npy(file); });
  } else {
    text_ = file;
  }
}

Table Input::read(const RowRange& own_rows, size_t max_bytes, Team& team,
                  Progress& progress) const {
  const std::string activity =
      "reading " + printable(std::filesystem::path(name_).filename().string());
  const Selection& selection = request_.selection;
  return at_place(name_, [&] {
    if (text_) {
      progress.begin(activity, std::ssize(text_->view()) / team.size());
      const ForeignFile foreign(*text_, request_.reader);
      return foreign.width() > 0
                 ? foreign.read(selection, team, max_bytes, progress)
                 : TextFile(*text_, request_).read(team, index_, max_bytes, progress);
    }
    const auto [first, last] = own_rows(array_ ? array_->cells.rows() : dataset_->rows());
    progress.begin(activity, last - first);
    return array_ ? array_->read(first, last, selection, index_, progress)
                  : dataset_->slice(first, last).read(0, last - first, selection, index_, progress);
  });
}

std::vector<std::string> Input::columns() const {
  return at_place(name_, [&] {
    std::vector<std::string> names;
    if (!text_) {
      const StoredArray array = array_ ? *array_ : dataset_->slice(0, 0);
      names = array.names;
      names.resize(array.cells.width());
    } else if (const Index width = ForeignFile(*text_, request_.reader).width(); width > 0) {
      names.resize(width);
    } else {
      DataRequest any_columns = request_;
      any_columns.selection = {};
      any_columns.format.decimal = any_columns.format.decimal.value_or('.');
      TextLayout layout = detect_layout(text_->view(), any_columns);
      names = std::move(layout.names);
      names.resize(layout.width);
    }
    return names;
  });
}

std::string Input::describe_line(Index line) const {
  if (!text_) return fmt::format("row {} (from 0)", line);
  const std::string id = TextFile(*text_, request_).id_at(line);
  return fmt::format("line {}{}", line, id.empty() ? "" : " (id " + in_quotes(id) + ")");
}

}  // namespace manifork
