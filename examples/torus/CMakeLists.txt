cmake_minimum_required(VERSION 3.25)
project(torus LANGUAGES CXX)

find_package(manifork REQUIRED)
manifork_add_plugin(torus_plugin SOURCES torus.cpp DESTINATION "${PROJECT_BINARY_DIR}" INSTALL)

find_package(GTest)
if(GTest_FOUND)
  add_executable(torus_test conformance.cpp)
  target_link_libraries(torus_test PRIVATE manifork::conformance)
  target_compile_definitions(torus_test PRIVATE TORUS_FOLDER="${PROJECT_BINARY_DIR}/torus")
endif()
