#include "data/cells.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>

#include "manifork/arrays.hpp"
#include "support/cpu_clones.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

template <class T, bool swapped>
double cell(const std::byte* data) {
  std::array<std::byte, sizeof(T)> bytes;
  std::memcpy(bytes.data(), data, sizeof(T));
  if constexpr (swapped) std::ranges::reverse(bytes);
  return static_cast<double>(std::bit_cast<T>(bytes));
}

// The hardware's own prefetch stops at each page of a mapped file.
constexpr Index bytes_ahead = 4096;

FOR_EACH_CPU_LEVEL void widen_floats(const std::byte* __restrict data, Index count,
                                     double* __restrict out) {
  constexpr Index line = 64 / sizeof(float);
  const auto widen = [&](Index i) { out[i] = cell<float, false>(data + i * Index{sizeof(float)}); };
  Index first = 0;
  for (; first + line <= count; first += line) {
    __builtin_prefetch(data + first * Index{sizeof(float)} + bytes_ahead);
    for (Index k = 0; k < line; ++k) widen(first + k);
  }
  for (; first < count; ++first) widen(first);
}

// Rows of at least 8 adjacent doubles, with a gap between them. The last 8 overlap those before.
FOR_EACH_CPU_LEVEL void gather_rows(const std::byte* __restrict data, Index stride, Index rows,
                                    Index width, double* __restrict out) {
  for (Index i = 0; i < rows; ++i, data += stride, out += width) {
    for (Index j = 0; j < width; j += 8) {
      const Index first = std::min(j, width - 8);
      __builtin_prefetch(data + first * Index{sizeof(double)} + bytes_ahead);
      std::memcpy(out + first, data + first * Index{sizeof(double)}, 8 * sizeof(double));
    }
  }
}

// Eight columns at a time, so that each row gets a whole cache line and few streams are read.
template <class T, bool swapped>
void transpose_columns(const CellLayout& layout, const std::byte* data, Index rows,
                       double* __restrict out) {
  const Index width = std::ssize(layout.column_offsets);
  const auto move = [&]<Index count>(Index first) {
    std::array<const std::byte*, count> columns;
    for (Index j = 0; j < count; ++j) columns[j] = data + layout.column_offsets[first + j];
    for (Index i = 0; i < rows; ++i) {
      __builtin_prefetch(columns[i % count] + (i + rows) * Index{sizeof(T)}, 0, 2);
      for (Index j = 0; j < count; ++j) {
        out[i * width + first + j] = cell<T, swapped>(columns[j] + i * Index{sizeof(T)});
      }
    }
  };
  for (Index j = 0; j < width && width < 8; ++j) move.template operator()<1>(j);
  for (Index j = 0; j < width && width >= 8; j += 8) {
    move.template operator()<8>(std::min(j, width - 8));
  }
}

// A float that is not finite has every bit of its exponent set, so adding 1 there carries into the
// sign. `exponents` has those bits for each float of a word.
FOR_EACH_CPU_LEVEL bool floats_are_finite(const std::byte* data, Index bytes, uint64_t exponents) {
  const uint64_t ones = exponents & ~(exponents << 1U);
  uint64_t carries = 0;
  const auto take = [&](Index offset, Index count) {
    uint64_t word = 0;
    std::memcpy(&word, data + offset, count);
    carries |= (word & exponents) + ones;
  };
  const Index whole = bytes / 8 * 8;
  for (Index offset = 0; offset < whole; offset += 8) take(offset, 8);
  take(whole, bytes - whole);
  return (carries & ~exponents) == 0;
}

template <class T, bool swapped>
void convert_cells(const CellLayout& layout, const std::byte* data, Index rows, double* out) {
  const Index width = std::ssize(layout.column_offsets);
  if (layout.dense) {
    if constexpr (std::is_same_v<T, float> && !swapped)
      return widen_floats(data, rows * width, out);
    for (Index i = 0; i < rows * width; ++i) out[i] = cell<T, swapped>(data + i * Index{sizeof(T)});
  } else if (layout.row_stride == sizeof(T)) {  // Column by column, as the array is stored.
    transpose_columns<T, swapped>(layout, data, rows, out);
  } else if (layout.adjacent && layout.native_doubles && width >= 8) {
    gather_rows(data + layout.column_offsets[0], layout.row_stride, rows, width, out);
  } else {
    for (Index i = 0; i < rows; ++i, data += layout.row_stride) {
      __builtin_prefetch(data + bytes_ahead);
      for (const Index offset : layout.column_offsets) *out++ = cell<T, swapped>(data + offset);
    }
  }
}

struct NumberType {
  Index size;
  CellLayout::Convert native;
  CellLayout::Convert swapped;
};

template <class T>
constexpr NumberType number_type{sizeof(T), &convert_cells<T, false>, &convert_cells<T, true>};

}  // namespace

std::shared_ptr<const CellLayout> CellLayout::make(std::string_view type, Index row_stride,
                                                   std::vector<Index> column_offsets) {
  static const std::map<std::string_view, NumberType> types = {
      {"f8", number_type<double>},      {"f4", number_type<float>},
      {"f2", number_type<Eigen::half>}, {"i8", number_type<int64_t>},
      {"i4", number_type<int32_t>},     {"i2", number_type<int16_t>},
      {"i1", number_type<int8_t>},      {"u8", number_type<uint64_t>},
      {"u4", number_type<uint32_t>},    {"u2", number_type<uint16_t>},
      {"u1", number_type<uint8_t>},     {"b1", number_type<uint8_t>}};
  const auto found = type.empty() ? types.end() : types.find(type.substr(1));
  if (found == types.end()) {
    throw input_error("expected an array of floats or integers, found one of {}",
                      type == "|O" ? "Python objects" : in_quotes(type));
  }
  const NumberType& number = found->second;
  const bool swapped = type[0] == (std::endian::native == std::endian::little ? '>' : '<');
  const auto apart = [&](Index left, Index right) { return right - left != number.size; };
  const bool adjacent = std::ranges::adjacent_find(column_offsets, apart) == column_offsets.end();
  const bool dense = adjacent && row_stride == std::ssize(column_offsets) * number.size &&
                     (column_offsets.empty() || column_offsets[0] == 0);
  return std::make_shared<CellLayout>(CellLayout{
      std::string(type), row_stride, std::move(column_offsets), number.size, adjacent, dense,
      !swapped && found->first == "f8", swapped ? number.swapped : number.native});
}

std::shared_ptr<const CellLayout> CellLayout::dense_rows(std::string_view type, Index width) {
  const Index size = type[2] - '0';
  std::vector<Index> offsets(width);
  for (Index j = 0; j < width; ++j) offsets[j] = j * size;
  return make(type, width * size, std::move(offsets));
}

Cells Cells::select(const std::vector<Index>& columns) const {
  std::vector<Index> offsets;
  offsets.reserve(columns.size());
  for (const Index column : columns) offsets.push_back(layout_->column_offsets[column]);
  Cells chosen = *this;
  chosen.layout_ = CellLayout::make(layout_->type, layout_->row_stride, offsets);
  return chosen;
}

Cells Cells::on_disk(const std::shared_ptr<const DiskFile>& file, Index offset) const {
  Cells cells(file, nullptr, rows_, layout_);
  cells.disk_ = file.get();
  cells.offset_ = offset;
  return cells;
}

Cells Cells::compact(bool may_narrow) const {
  const auto doubles = std::make_shared<mf::Vector>(rows_ * width());
  copy(0, rows_, doubles->data());
  if (may_narrow) {
    const auto floats = std::make_shared<Eigen::VectorXf>(doubles->cast<float>());
    if (floats->cast<double>() == *doubles) {
      return {floats, floats->data(), rows_, CellLayout::dense_rows("=f4", width())};
    }
  }
  return {doubles, doubles->data(), rows_, CellLayout::doubles(width())};
}

bool Cells::surely_finite() const {
  const CellLayout& layout = *layout_;
  if (layout.type[1] != 'f' || width() == 0 || rows_ == 0) return true;
  if (streamed() || layout.type[0] == '>' || layout.item_bytes < 4) return false;
  const auto finite = [&](Index offset, Index bytes) {
    return floats_are_finite(row(0) + offset, bytes,
                             layout.item_bytes == 8 ? 0x7ff0000000000000U : 0x7f8000007f800000U);
  };
  if (layout.row_stride == layout.item_bytes) {
    return std::ranges::all_of(layout.column_offsets, [&](Index offset) {
      return finite(offset, rows_ * layout.item_bytes);
    });
  }
  // With whatever lies between the columns, if that is the smaller part.
  const auto [first, last] = std::ranges::minmax(layout.column_offsets);
  return 2 * width() * layout.item_bytes >= layout.row_stride &&
         finite(first, (rows_ - 1) * layout.row_stride + last - first + layout.item_bytes);
}

const double* Cells::read(Index first, Index count, double* scratch) const {
  if (!streamed() && layout_->dense && layout_->native_doubles &&
      reinterpret_cast<uintptr_t>(row(first)) % alignof(double) == 0) {
    return reinterpret_cast<const double*>(row(first));
  }
  copy(first, count, scratch);
  return scratch;
}

void Cells::copy(Index first, Index count, double* out) const {
  if (count == 0 || width() == 0) return;
  if (streamed()) return copy_from_disk(first, count, out);
  layout_->convert(*layout_, row(first), count, out);
}

void Cells::copy_from_disk(Index first, Index count, double* out) const {
  const Index stride = layout_->row_stride;
  if (layout_->dense && layout_->native_doubles) {
    return disk_->read(offset_of(first), count * stride, out);
  }
  const bool by_column = stride == layout_->item_bytes;
  const Index row_bytes = by_column ? stride * width() : stride;
  const Index step = std::clamp<Index>((1 << 18) / row_bytes, 1, count);
  Eigen::Matrix<char, Eigen::Dynamic, 1> buffer(step * row_bytes);
  CellLayout buffered = *layout_;
  for (Index j = 0; j < width() && by_column; ++j) buffered.column_offsets[j] = j * step * stride;
  for (Index done = 0; done < count; done += step) {
    const Index rows = std::min(step, count - done);
    if (by_column) {
      for (Index j = 0; j < width(); ++j) {
        disk_->read(offset_of(first + done) + layout_->column_offsets[j], rows * stride,
                    &buffer[buffered.column_offsets[j]]);
      }
    } else {
      disk_->read(offset_of(first + done), rows * stride, buffer.data());
    }
    buffered.convert(buffered, reinterpret_cast<const std::byte*>(buffer.data()), rows,
                     out + done * width());
  }
}

}  // namespace manifork
