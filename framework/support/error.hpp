// The framework throws the SDK's errors, so that they pass through plugins unchanged.
#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <utility>

#include "manifork/error.hpp"

namespace manifork {

using Index = std::ptrdiff_t;

// The user's command, job, data or plugin is wrong. Name the place, then the cause.
template <class... Arguments>
mf::Error input_error(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return {MF_BAD_INPUT, fmt::format(format, std::forward<Arguments>(arguments)...)};
}

template <class... Arguments>
mf::Error run_error(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return {MF_FAILED, fmt::format(format, std::forward<Arguments>(arguments)...)};
}

// Runs work, and puts a place in front of any error from it.
template <class Work>
decltype(auto) at_place(const std::string& place, Work&& work) {
  try {
    return work();
  } catch (const mf::Error& error) {
    throw mf::Error(error.status(), place + ": " + error.what(), error.row());
  }
}

}  // namespace manifork
