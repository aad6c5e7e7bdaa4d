#include "plugins/tables.hpp"

#include <algorithm>
#include <cstring>

#include "manifork/abi.h"
#include "support/error.hpp"

namespace manifork {
namespace {

// A table as it was first published. These rows never change, however the table grows.
struct FirstForm {
  std::string_view name;
  std::string_view functions;  // One letter each: required or optional.
};

constexpr FirstForm first_forms[] = {{MF_MANIFOLD, "rrrrrrrrr"},
                                     {MF_GEODESIC, "rrr"},
                                     {MF_INVERSE_RETRACTION, "r"},
                                     {MF_BASIS, "r"},
                                     {MF_CENTROID, "rrr"},
                                     {MF_TRANSPORT, "r"},
                                     {MF_LAYOUT, "rr"},
                                     {MF_EMBEDDING, "rrrrr"},
                                     {MF_LOG_SUM, "r"},
                                     {MF_CHORD_SUM, "r"},
                                     {MF_SPACE_FORM, "r"},
                                     {MF_LOSS, "rrrrro"},
                                     {MF_START, "ror"},
                                     {MF_COMPLETION, "rr"},
                                     {MF_GUIDE, "rr"},
                                     {MF_PHASES, "ooo"},
                                     {MF_POSTERIOR, "rrorrr"},
                                     {MF_SANDWICH, "rr"},
                                     {MF_STATISTICS, "rrr"},
                                     {MF_PREDICTOR, "rrrrr"},
                                     {MF_READER, "rr"},
                                     {MF_GENERATOR, "rrr"},
                                     {MF_STRATEGY, "r"}};

// The functions follow struct_size, which alignment widens to a pointer.
size_t function_offset(size_t index) { return (1 + index) * sizeof(void*); }

}  // namespace

std::vector<std::string> known_tables() {
  std::vector<std::string> names;
  for (const FirstForm& form : first_forms) names.emplace_back(form.name);
  return names;
}

PaddedTable::PaddedTable(const mf_named_table& table) : name_(table.name) {
  if (table.table == nullptr) throw input_error("the table {} is a null pointer", name_);
  const auto* form =
      std::ranges::find(first_forms, name().substr(0, name_.find(':')), &FirstForm::name);
  const std::string_view functions = form != std::end(first_forms) ? form->functions : "";
  const size_t size = *static_cast<const uint32_t*>(table.table);
  const size_t least = functions.empty() ? sizeof(uint32_t) : function_offset(functions.size());
  if (size < least || size > UINT16_MAX) {
    throw input_error("the table {}: expected its sizeof, at least {}, in struct_size, found {}",
                      name_, least, size);
  }
  bytes_.resize(std::max(size, least_bytes));
  std::memcpy(bytes_.data(), table.table, size);
  for (size_t i = 0; i < functions.size(); ++i) {
    const void* function = nullptr;
    std::memcpy(&function, &bytes_[function_offset(i)], sizeof function);
    if (functions[i] == 'r' && function == nullptr) {
      throw input_error("the table {}: function {} of {} is null", name_, i + 1, functions.size());
    }
  }
}

}  // namespace manifork
