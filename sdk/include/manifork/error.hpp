// Exceptions on either side of the interface, and statuses across it.
#pragma once

#include <cstdio>
#include <new>
#include <sstream>
#include <stdexcept>
#include <string>

#include "manifork/abi/base.h"

namespace mf {

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  stream.precision(10);
  (stream << ... << parts);
  return stream.str();
}

class Error : public std::runtime_error {
 public:
  Error(mf_status status, const std::string& message, int64_t row = -1)
      : std::runtime_error(message), status_(status), row_(row) {}

  mf_status status() const { return status_; }
  int64_t row() const { return row_; }

 private:
  mf_status status_;
  int64_t row_;
};

template <class... Parts>
Error failure(const Parts&... parts) {
  return {MF_FAILED, text(parts...)};
}

// Say what was expected and what was found. The host adds the place.
template <class... Parts>
Error bad_input(const Parts&... parts) {
  return {MF_BAD_INPUT, text(parts...)};
}

template <class... Parts>
Error out_of_domain(const Parts&... parts) {
  return {MF_OUT_OF_DOMAIN, text(parts...)};
}

// Runs work on the rows from `first` on, so that an error in it names the right row.
template <class Work>
decltype(auto) at_row(int64_t first, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.status() != MF_BAD_INPUT) throw;
    throw Error(MF_BAD_INPUT, error.what(), first + (error.row() < 0 ? 0 : error.row()));
  }
}

// Runs work, and returns false if it left the domain.
template <class Work>
bool within_domain(Work&& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    if (error.status() != MF_OUT_OF_DOMAIN) throw;
    return false;
  }
}

// Runs work on behalf of a caller across the interface.
template <class Work>
mf_status guard(mf_error* error, Work&& work) noexcept {
  const auto fail = [error](mf_status status, const char* message, int64_t row = -1) {
    std::snprintf(error->message, sizeof error->message, "%s", message);
    error->row = row;
    return status;
  };
  try {
    work();
    return MF_OK;
  } catch (const Error& caught) {
    return fail(caught.status(), caught.what(), caught.row());
  } catch (const std::bad_alloc&) {
    return fail(MF_FAILED, "out of memory");
  } catch (const std::exception& caught) {
    return fail(MF_FAILED, caught.what());
  } catch (...) {
    return fail(MF_FAILED, "an exception of unknown type");
  }
}

// Calls a function across the interface, and throws what it reports.
template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  mf_error error;
  error.row = -1;
  error.message[0] = '\0';
  if (const mf_status status = function(arguments..., &error); status != MF_OK) {
    error.message[sizeof error.message - 1] = '\0';
    throw Error(status, error.message, error.row);
  }
}

}  // namespace mf
