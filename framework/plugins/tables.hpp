// A plugin's function tables, as this host holds them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "manifork/abi/plugin.h"

namespace manifork {

// The names of the tables in the ABI's headers.
std::vector<std::string> known_tables();

// A copy followed by zeros, so that a table from before it grew reads as one with null members.
class PaddedTable {
 public:
  static constexpr size_t least_bytes = 512;

  // Throws if a known table is shorter than its first form, or lacks a function that it must have.
  explicit PaddedTable(const mf_named_table& table);

  std::string_view name() const { return name_; }
  const void* data() const { return bytes_.data(); }

 private:
  std::string name_;
  std::vector<std::byte> bytes_;
};

}  // namespace manifork
