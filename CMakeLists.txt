cmake_minimum_required(VERSION 3.25)
project(manifork VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Optimisation and inference on manifolds, with the data split into shards")

option(BUILD_TESTING "Build the tests" ON)
option(MANIFORK_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${MANIFORK_WERROR})
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 raises these in error inside std::string, std::vector and Eigen's AVX-512 loops.
  add_compile_options(-Wno-restrict -Wno-stringop-overflow -Wno-array-bounds)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(Boost 1.74 REQUIRED COMPONENTS iostreams mpi)
find_package(CLI11 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(TBB REQUIRED)

# Highway's static dispatch needs its headers only.
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
add_library(manifork_highway INTERFACE)
target_include_directories(manifork_highway SYSTEM INTERFACE "${HIGHWAY_INCLUDE_DIR}")

# Compiles each folder of a target as one unit. Most of the time of the compiler and of clang-tidy
# goes on library headers, which are then read once.
function(unite_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(REPLACE "/" "_" group "${folder}")
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
  endforeach()
endfunction()

add_subdirectory(sdk)
add_subdirectory(framework)
add_subdirectory(plugins)
add_subdirectory(host)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
