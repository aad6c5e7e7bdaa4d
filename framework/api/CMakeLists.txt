# What find_package gives as manifork::framework. It is shared and exports one function, so that a
# program needs none of the framework's own dependencies to build.
add_library(manifork_api SHARED framework.cpp)
target_include_directories(manifork_api PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(manifork_api PUBLIC cxx_std_20)
target_link_libraries(manifork_api PRIVATE manifork_framework)
target_link_options(manifork_api PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(manifork_api PROPERTIES
  EXPORT_NAME framework OUTPUT_NAME manifork LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
