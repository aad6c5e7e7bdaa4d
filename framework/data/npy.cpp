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

constexpr size_t longest_header = 1 << 16;

struct Described {
  StoredArray array;
  Index offset;  // Of the numbers in the file.
  bool by_column;
};

// `bytes` is the start of a file of `size` bytes.
Described describe_npy(std::string_view bytes, size_t size, std::shared_ptr<const void> owner) {
  bytes = bytes.substr(0, longest_header);
  const size_t start = bytes.size() > 6 && bytes[6] == 1 ? 10 : 12;
  size_t length = 0;
  for (size_t i = std::min(start, bytes.size()); i > 8; --i) {
    length = length * 256 + static_cast<unsigned char>(bytes[i - 1]);
  }
  if (size < start + length) throw input_error("the file is cut short inside its header");
  if (start + length > longest_header) {
    throw input_error("its header is longer than the limit of {} bytes", longest_header);
  }
  const Json header = parse_header(bytes.substr(start, length));
  const std::string type =
      header["descr"].is_string() ? header["descr"].get<std::string>() : "records";
  const Index item_bytes = CellLayout::make(type, 0, {})->item_bytes;

  const Json& shape = header["shape"];
  auto needed = static_cast<double>(item_bytes);
  double without_zeros = needed;
  for (const double extent : shape) {
    needed *= extent;
    without_zeros *= std::max(extent, 1.0);
  }
  const auto found = static_cast<double>(size - start - length);
  if (needed != found) {
    throw input_error(
        "expected {:.0f} bytes of data for the shape {}, found {:.0f}; the file is {}", needed,
        shape.dump(), found, needed > found ? "cut short" : "too long");
  }
  if (without_zeros > 0x1p60) throw input_error("the shape {} is impossible", shape.dump());

  const std::vector<Index> extents = shape;
  const bool by_column = header["fortran_order"];
  std::vector<Index> strides(extents.size());
  Index stride = item_bytes;
  for (size_t i = 0; i < extents.size(); ++i) {
    const size_t axis = by_column ? i : extents.size() - 1 - i;
    strides[axis] = std::exchange(stride, stride * extents[axis]);
  }
  const auto offset = static_cast<Index>(start + length);
  return {StoredArray::in_place(std::move(owner), bytes.data() + offset, type, extents, strides),
          offset, by_column};
}

}  // namespace

StoredArray open_npy(const FileBytes& file) {
  Described found = describe_npy(file.view(), file.view().size(), file.owner());
  if (!found.by_column) found.array.file = file;
  return found.array;
}

StoredArray stream_npy(const std::shared_ptr<const DiskFile>& file) {
  const Described found = describe_npy(file->head(longest_header), file->size(), nullptr);
  return {found.array.cells.on_disk(file, found.offset), found.array.shape};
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
