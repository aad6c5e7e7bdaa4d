find_package(GTest REQUIRED)

# Plugins that exist only for the tests.
add_subdirectory(fixtures)

# Tests spend their time in the product's code, and compile much faster unoptimised.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
unite_by_folder(test_support)
target_include_directories(test_support PUBLIC .)
target_compile_options(test_support PUBLIC -O0)
target_link_libraries(test_support PUBLIC manifork::framework GTest::gmock_main)
target_compile_definitions(test_support PRIVATE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BINARY_DIR="${PROJECT_BINARY_DIR}"
  MPIEXEC="${MPIEXEC_EXECUTABLE}")

# Each folder of *_test.cpp files is one program: plugins/manifolds gives test_plugins_manifolds.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
foreach(source IN LISTS test_sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder)
  string(REPLACE "/" "_" program "test_${folder}")
  list(APPEND programs ${program})
  list(APPEND ${program}_sources "${source}")
endforeach()
list(REMOVE_DUPLICATES programs)

include(GoogleTest)
set(seconds_a_test 300)
if(MANIFORK_SANITIZE)
  set(seconds_a_test 1500)
endif()
foreach(program IN LISTS programs)
  add_executable(${program} ${${program}_sources})
  unite_by_folder(${program})
  target_link_libraries(${program} PRIVATE test_support)
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT ${seconds_a_test})
endforeach()

include(conformance/targets.cmake)
include(sdk/targets.cmake)
