# A libFuzzer program for each parser. docs/data.md says how to run them.
add_library(fuzz_targets STATIC targets.cpp)
target_link_libraries(fuzz_targets PUBLIC manifork::framework)
target_include_directories(fuzz_targets PRIVATE "${PROJECT_SOURCE_DIR}/plugins/losses")
target_compile_definitions(fuzz_targets PRIVATE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BINARY_DIR="${PROJECT_BINARY_DIR}")

# Without the fuzzers their sources are still compiled and linted, so that they stay in working order.
if(NOT MANIFORK_FUZZ)
  target_sources(fuzz_targets PRIVATE entry.cpp)
  target_compile_definitions(fuzz_targets PRIVATE PARSER=table)
  target_compile_options(fuzz_targets PRIVATE -O0)
  return()
endif()

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang" OR NOT MANIFORK_SANITIZE)
  message(FATAL_ERROR "MANIFORK_FUZZ needs clang and MANIFORK_SANITIZE=ON")
endif()
target_compile_options(manifork_framework PRIVATE -fsanitize=fuzzer-no-link)
target_compile_options(fuzz_targets PRIVATE -fsanitize=fuzzer-no-link)

add_custom_target(fuzzers)
foreach(parser table npy ratings job manifest checkpoint model)
  add_executable(fuzz_${parser} entry.cpp)
  target_compile_definitions(fuzz_${parser} PRIVATE PARSER=${parser})
  target_link_libraries(fuzz_${parser} PRIVATE fuzz_targets)
  target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${parser})
endforeach()
