#include "data/npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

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

}  // namespace

StoredArray open_npy(const FileBytes& file) {
  const std::string_view bytes = file.view();
  const size_t start = bytes.size() > 6 && bytes[6] == 1 ? 10 : 12;
  size_t length = 0;
  for (size_t i = std::min(start, bytes.size()); i > 8; --i) {
    length = length * 256 + static_cast<unsigned char>(bytes[i - 1]);
  }
  if (bytes.size() < start + length) throw input_error("the file is cut short inside its header");
  const Json header = parse_header(bytes.substr(start, length));
  const std::string_view data = bytes.substr(start + length);
  const std::string type =
      header["descr"].is_string() ? header["descr"].get<std::string>() : "records";
  if (!CellLayout::make(type, 0, {})) {
    throw input_error("expected an array of floats or integers, found one of {}",
                      type == "|O" ? "Python objects" : in_quotes(type));
  }
  const Index item_size = type[2] - '0';

  const Json& shape = header["shape"];
  if (shape.empty() || shape.size() > 3) {
    throw input_error("expected an array of 1 to 3 dimensions, found {}", shape.size());
  }
  std::vector<double> extents = shape;
  extents.resize(3, 1);
  if (!(extents[1] * extents[2] >= 1 && extents[1] * extents[2] <= 1e8)) {
    throw input_error("expected from 1 to 10^8 numbers in a row, found the shape {}", shape.dump());
  }
  const double needed = extents[0] * extents[1] * extents[2] * static_cast<double>(item_size);
  if (needed != static_cast<double>(data.size())) {
    throw input_error("expected {:.0f} bytes of data for the shape {}, found {}; the file is {}",
                      needed, shape.dump(), data.size(),
                      needed > static_cast<double>(data.size()) ? "cut short" : "too long");
  }

  const auto rows = static_cast<Index>(extents[0]);
  const auto middle = static_cast<Index>(extents[1]);
  const auto last = static_cast<Index>(extents[2]);
  const bool by_column = header["fortran_order"];
  std::vector<Index> offsets(middle * last);
  for (Index j = 0; j < middle * last; ++j) {
    offsets[j] = item_size * (by_column ? rows * (j / last + j % last * middle) : j);
  }
  const Index row_stride = (by_column ? 1 : middle * last) * item_size;
  return {Cells(file.owner(), data.data(), rows, CellLayout::make(type, row_stride, offsets)),
          shape.size() == 3 ? mf::Shape(middle, last) : mf::Shape(middle),
          by_column ? std::nullopt : std::optional(file)};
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
