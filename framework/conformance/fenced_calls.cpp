#include "conformance/fenced_calls.hpp"

#include "support/text.hpp"

namespace manifork::conformance {
namespace {

// Wide enough for a vector store, and odd, since the ABI promises no more than a double's
// alignment.
constexpr Index fence = 33;

// A number that no plugin computes, and small enough that adding to it shows.
constexpr double unwritten = -0x1.badc0ffee1234p-200;

}  // namespace

double* FencedCalls::out(Index size) { return in_out(mf::Vector::Constant(size, unwritten)); }

double* FencedCalls::add(mf::VectorView values, Role role) {
  mf::Vector memory = mf::Vector::Constant(values.size() + 2 * fence, unwritten);
  memory.segment(fence, values.size()) = values;
  arrays_.push_back({role, values, std::move(memory)});
  return arrays_.back().memory.data() + fence;
}

void FencedCalls::inspect(const std::string& function) {
  const auto written = [](const auto& part) { return (part.array() != unwritten).count(); };
  for (const Fenced& array : arrays_) {
    const Index size = array.before.size();
    const auto values = array.memory.segment(fence, size);
    if (const Index strays = written(array.memory) - written(values); strays > 0) {
      throw run_error("it wrote {} past the ends of an array of {}", counted(strays, "number"),
                      size);
    }
    if (array.role == Role::input) {
      if (values != array.before) throw run_error("it changed an input");
    } else if (written(values) < size) {
      throw run_error("it wrote only {} of the {} numbers of an output", written(values), size);
    } else {
      record(function, values);
    }
  }
}

void FencedCalls::expect_same(const FencedCalls& other, const std::string& identity,
                              double tolerance) const {
  if (outputs_.size() != other.outputs_.size()) {
    throw run_error("{}: a call left the domain in only one of them", identity);
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    // An extra sum may be infinite or unknown on purpose.
    const auto finite_part = [](const mf::Vector& values) -> mf::Vector {
      return values.array().isFinite().select(values, 0);
    };
    expect(fmt::format("{}, in {}", identity, outputs_[i].function),
           difference(finite_part(outputs_[i].values), finite_part(other.outputs_[i].values)),
           tolerance);
  }
}

}  // namespace manifork::conformance
