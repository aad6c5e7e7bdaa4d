#include <cstdint>

#include "manifork/error.hpp"
#include "targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    fuzz::PARSER({reinterpret_cast<const char*>(data), size});
  } catch (const mf::Error& error) {
    if (error.status() != MF_BAD_INPUT) throw;
  }
  return 0;
}
