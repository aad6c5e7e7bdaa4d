// A plugin's options, and its ways to ask the host for things and to report to the user.
#pragma once

#include <string>

#include "manifork/abi/context.h"
#include "manifork/manifold.hpp"

namespace mf {

// Values looked up by name. A name may go on as a JSON pointer does: "range/0".
class Options {
 public:
  using Lookup = mf_option (*)(const void* self, const char* pointer);

  Options(Lookup lookup, const void* self) : lookup_(lookup), self_(self) {}

  bool has(const std::string& name) const { return find(name).type != MF_ABSENT; }
  bool is_text(const std::string& name) const { return find(name).type == MF_TEXT; }
  bool is_list(const std::string& name) const { return find(name).type == MF_LIST; }
  bool flag(const std::string& name) const { return require(name, MF_BOOLEAN).number != 0; }
  double number(const std::string& name) const { return require(name, MF_NUMBER).number; }
  Index integer(const std::string& name) const { return static_cast<Index>(number(name)); }
  std::string text(const std::string& name) const { return require(name, MF_TEXT).text; }

  Index length(const std::string& name) const {
    return static_cast<Index>(require(name, MF_LIST).number);
  }

  Vector numbers(const std::string& name) const {
    Vector values(length(name));
    for (Index i = 0; i < values.size(); ++i) values[i] = number(name + "/" + std::to_string(i));
    return values;
  }

 private:
  mf_option find(const std::string& name) const { return lookup_(self_, ("/" + name).c_str()); }

  mf_option require(const std::string& name, int32_t type) const {
    const mf_option option = find(name);
    if (option.type != type) {
      throw failure("the plugin reads the option '", name,
                    "', which its manifest does not supply with that type");
    }
    return option;
  }

  Lookup lookup_;
  const void* self_;
};

// A cheap handle, valid for as long as the plugin instance. The rules are in abi/context.h.
class Context : public Options {
 public:
  explicit Context(const mf_context* context)
      : Options(context->option, context->self), context_(context) {
    detail::host = context->host;
  }

  uint64_t seed() const { return context_->seed; }
  Options job() const { return {context_->job, context_->self}; }

  // For a plugin with its own JSON parser.
  const char* options_json() const { return context_->options; }

  Manifold job_manifold(const Shape& row) const { return make_manifold(nullptr, row); }

  // `choice` is JSON text: R"("euclidean")" or R"({"name": "sphere", "layout": "vector"})".
  Manifold make_manifold(const char* choice, const Shape& row) const {
    const mf_manifold* handle = nullptr;
    call(context_->make_manifold, context_->self, choice, &row, &handle);
    return Manifold(handle);
  }

  void report(const char* key, double value) const { sink().number(sink().self, key, value); }

  void report(const char* key, const std::string& value) const {
    sink().text(sink().self, key, value.c_str());
  }

  void report(const char* key, const Shape& shape, const double* values) const {
    sink().array(sink().self, key, &shape, values);
  }

  void report(const char* key, const Vector& values) const {
    report(key, Shape(values.size()), values.data());
  }

  template <class... Parts>
  void warn(const Parts&... parts) const {
    sink().warn(sink().self, mf::text(parts...).c_str());
  }

 private:
  const mf_report& sink() const { return *context_->report; }

  const mf_context* context_;
};

}  // namespace mf
