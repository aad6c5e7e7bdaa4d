// Calls a plugin's functions on arrays with a known pattern on either side.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "conformance/check.hpp"

namespace manifork::conformance {

class FencedCalls {
 public:
  struct Output {
    std::string function;
    mf::Vector values;
  };

  // Arrays for the next call: to be left alone, to be filled, and to be changed.
  const double* in(mf::VectorView values) { return add(values, Role::input); }
  double* out(Index size);
  double* in_out(mf::VectorView values) { return add(values, Role::output); }
  double* sum(Index size) { return in_out(mf::Vector::Zero(size)); }

  // Throws if the function wrote outside its outputs, or left a part of one unwritten.
  template <class Function, class... Arguments>
  void call(const std::string& name, Function function, Arguments... arguments) {
    at_place(name, [&] {
      if (mf::within_domain([&] { mf::call(function, arguments...); })) inspect(name);
    });
    arrays_.clear();
  }

  void record(const std::string& function, mf::VectorView values) {
    outputs_.push_back({function, values});
  }

  // Throws unless both made the same calls with the same results.
  void expect_same(const FencedCalls& other, const std::string& identity, double tolerance) const;

 private:
  enum class Role { input, output };

  struct Fenced {
    Role role;
    mf::Vector before;
    mf::Vector memory;
  };

  double* add(mf::VectorView values, Role role);
  void inspect(const std::string& function);

  std::list<Fenced> arrays_;
  std::vector<Output> outputs_;
};

}  // namespace manifork::conformance
