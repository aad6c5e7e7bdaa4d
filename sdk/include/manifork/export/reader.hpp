// Turns a C++ class into a reader's table. Errors name a byte's offset with at_row.
//
//   explicit R(std::string_view text)
//   mf_file_info info() const
//   std::vector<double> read(Index begin, Index end) const
#pragma once

#include <string_view>
#include <vector>

#include "manifork/abi/reader.h"
#include "manifork/export/plugin.hpp"

namespace mf {
namespace detail {

template <class R>
struct ReaderTable {
  static mf_status inspect(const char* text, int64_t size, mf_file_info* info, mf_error* error) {
    return guard(error, [&] { *info = R(std::string_view(text, size)).info(); });
  }

  static mf_status read(const char* text, int64_t size, int64_t begin, int64_t end, mf_emit_fn emit,
                        void* user, mf_error* error) {
    return guard(error, [&] {
      const R reader(std::string_view(text, size));
      const std::vector<double> values = reader.read(begin, end);
      emit(user, std::ssize(values) / reader.info().width, values.data());
    });
  }
};

}  // namespace detail

template <class R>
Tables reader() {
  using Table = detail::ReaderTable<R>;
  Tables tables;
  tables.add<mf_reader_table, &Table::inspect, &Table::read>(MF_READER);
  return tables;
}

}  // namespace mf
