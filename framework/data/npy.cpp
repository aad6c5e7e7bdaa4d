#include "data/npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "data/columns.hpp"
#include "manifork/host.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

// The header is a Python literal: {'descr': '<f8', 'fortran_order': False, 'shape': (9, 3), }
Json parse_header(std::string_view literal) {
  std::string text;
  for (const char letter : literal) {
    if (letter == ' ' || letter == 'L') continue;  // Python 2 wrote 9L.
    if ((letter == ')' || letter == '}') && text.ends_with(',')) text.pop_back();
    const size_t bracket = std::string_view("'()TF").find(letter);
    text += bracket == std::string_view::npos ? letter : "\"[]tf"[bracket];
  }
  try {
    Json header = parse_json(text);
    const Json& shape = header.at("shape");
    if (header.contains("descr") && header.at("fortran_order").is_boolean() && shape.is_array() &&
        std::all_of(shape.begin(), shape.end(), std::mem_fn(&Json::is_number_unsigned))) {
      return header;
    }
  } catch (const std::exception&) {  // Reported below, in the file's own terms.
  }
  throw input_error("expected a .npy header, found {}", in_quotes(literal));
}

// Zero times a finite number is zero; times any other it is NaN.
bool all_finite(const double* values, Index count) {
  return (mf::view(values, count).array() * 0).sum() == 0;
}

}  // namespace

NpyFile::NpyFile(FileBytes file) : file_(std::move(file)) {
  const std::string_view bytes = file_.view();
  const size_t start = bytes.size() > 6 && bytes[6] == 1 ? 10 : 12;
  size_t length = 0;
  for (size_t i = std::min(start, bytes.size()); i > 8; --i) {
    length = length * 256 + static_cast<unsigned char>(bytes[i - 1]);
  }
  if (bytes.size() < start + length) throw input_error("the file is cut short inside its header");
  const Json header = parse_header(bytes.substr(start, length));
  data_ = bytes.substr(start + length);
  fortran_order_ = header["fortran_order"];
  type_ = header["descr"].is_string() ? header["descr"].get<std::string>() : "records";
  if (!CellLayout::make(type_, 0, {})) {
    throw input_error("expected an array of floats or integers, found one of {}",
                      type_ == "|O" ? "Python objects" : in_quotes(type_));
  }
  item_size_ = type_[2] - '0';

  const Json& shape = header["shape"];
  if (shape.empty() || shape.size() > 3) {
    throw input_error("expected an array of 1 to 3 dimensions, found {}", shape.size());
  }
  auto needed = static_cast<double>(item_size_);
  for (const Json& extent : shape) needed *= extent.get<double>();
  if (needed != static_cast<double>(data_.size())) {
    throw input_error("expected {:.0f} bytes of data for the shape {}, found {}; the file is {}",
                      needed, shape.dump(), data_.size(),
                      needed > static_cast<double>(data_.size()) ? "cut short" : "too long");
  }
  extents_ = shape.get<std::vector<Index>>();
  if (!(width() >= 1 && width() <= 100'000'000)) {
    throw input_error("expected from 1 to 10^8 numbers in a row, found the shape {}", shape.dump());
  }
}

Index NpyFile::width() const {
  const double product =
      std::accumulate(extents_.begin() + 1, extents_.end(), 1.0, std::multiplies<>());
  return static_cast<Index>(std::clamp(product, 0.0, 1e18));
}

Cells NpyFile::cells(const std::vector<Index>& columns) const {
  const Index last = extents_.size() == 3 ? extents_[2] : 1;
  const Index middle = width() / last;
  std::vector<Index> offsets;
  offsets.reserve(columns.size());
  for (const Index column : columns) {
    const Index stored =
        fortran_order_ ? rows() * (column / last + column % last * middle) : column;
    offsets.push_back(stored * item_size_);
  }
  const Index row_stride = (fortran_order_ ? 1 : width()) * item_size_;
  return {file_.owner(), data_.data(), rows(), CellLayout::make(type_, row_stride, offsets)};
}

Table NpyFile::read(Index first, Index last, const Selection& selection, Index file_index,
                    Progress& progress) const {
  const ColumnPositions positions = find_columns(selection, {}, width());
  const Cells values = cells(positions.values);
  std::vector<double> weights(positions.weights ? last - first : 0);
  if (positions.weights) cells({*positions.weights}).copy(first, last - first, weights.data());

  const auto is_missing = [&](Index row, Index column, double value) {
    if (std::isfinite(value)) return false;
    if (std::isnan(value) && selection.drop_missing) return true;
    throw input_error("row {}, column {} (from 0): expected a finite number, found {}{}", row,
                      column, std::isnan(value) ? "NaN" : "infinity",
                      std::isnan(value) ? R"(; "missing": "drop" in data skips such rows)" : "");
  };
  const Index task_rows = std::max<Index>(1, (Index{1} << 20U) / width());
  const Index block_rows = std::max<Index>(1, 4096 / width());
  std::vector<std::vector<Index>> missing((last - first + task_rows - 1) / task_rows);
  mf::parallel_for(std::ssize(missing), [&](Index task) {
    const Index begin = first + task * task_rows;
    const Index end = std::min(last, begin + task_rows);
    const Index row_bytes = width() * item_size_;
    if (!fortran_order_) file_.prefetch(data_.substr(begin * row_bytes, (end - begin) * row_bytes));
    mf::Vector scratch(block_rows * values.width());
    for (Index row = begin; row < end; row += block_rows) {
      const Index count = std::min(block_rows, end - row);
      const double* block = values.read(row, count, scratch.data());
      if (all_finite(block, count * values.width()) &&
          (weights.empty() || all_finite(&weights[row - first], count))) {
        continue;
      }
      for (Index i = row; i < row + count; ++i) {
        bool drop = !weights.empty() && is_missing(i, *positions.weights, weights[i - first]);
        for (const Index column : positions.values) drop |= is_missing(i, column, *block++);
        if (drop) missing[task].push_back(i);
      }
    }
    progress.advance((end - begin) * row_bytes);
  });

  Table table;
  const bool matrices =
      extents_.size() == 3 && selection.columns.empty() && values.width() == width();
  table.shape = matrices ? mf::Shape(extents_[1], extents_[2]) : mf::Shape(values.width());
  Index next = first;
  const auto keep_until = [&](Index end) {
    if (end > next) table.places.mark(table.rows(), {file_index, next});
    table.append(values.slice(next, end - next));
    if (positions.weights) {
      table.weights.insert(table.weights.end(), weights.begin() + (next - first),
                           weights.begin() + (end - first));
    }
    next = end + 1;
  };
  for (const std::vector<Index>& rows : missing) std::ranges::for_each(rows, keep_until);
  keep_until(last);
  table.dropped = last - first - table.rows();
  return table;
}

std::string npy_header(const std::vector<Index>& extents) {
  std::string literal =
      fmt::format("{{'descr': '{}f8', 'fortran_order': False, 'shape': ({}{}), }}",
                  std::endian::native == std::endian::little ? '<' : '>', fmt::join(extents, ", "),
                  extents.size() == 1 ? "," : "");
  // The data start at a multiple of 64 bytes.
  literal.resize((literal.size() + 11 + 63) / 64 * 64 - 11, ' ');
  literal += '\n';
  return fmt::format("\x93NUMPY\x01{}{}{}{}", '\0', static_cast<char>(literal.size() % 256),
                     static_cast<char>(literal.size() / 256), literal);
}

}  // namespace manifork
