# find_package(manifork) gives:
#   manifork_add_plugin()    see ManiforkPlugin.cmake
#   manifork::sdk            the headers for plugins. C needs nothing else; C++ needs Eigen
#   manifork::framework      run_job, for a C++ program
#   manifork::conformance    the checks as a GoogleTest suite
#   manifork::host           the program
#   manifork_PREFIX          the folder that holds the host's bin and lib

if(CMAKE_VERSION VERSION_LESS 3.25)
  message(FATAL_ERROR "manifork needs CMake 3.25 or later")
endif()
get_filename_component(manifork_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET manifork::sdk)
  add_library(manifork::cxx INTERFACE IMPORTED)
  include("${CMAKE_CURRENT_LIST_DIR}/maniforkTargets.cmake")

  add_library(manifork::conformance INTERFACE IMPORTED)
  target_link_libraries(manifork::conformance INTERFACE manifork::sdk GTest::gtest_main)
  target_compile_definitions(manifork::conformance INTERFACE
                             MANIFORK_HOST="$<TARGET_FILE:manifork::host>")
endif()

if(CMAKE_CXX_COMPILER_LOADED)
  target_compile_features(manifork::cxx INTERFACE cxx_std_20)
  find_package(Eigen3 3.4 QUIET NO_MODULE)
  if(Eigen3_FOUND)
    target_link_libraries(manifork::cxx INTERFACE Eigen3::Eigen)
  elseif(NOT manifork_FIND_QUIETLY)
    message(STATUS "manifork: Eigen 3.4 was not found, and a plugin in C++ needs it")
  endif()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/ManiforkPlugin.cmake")
