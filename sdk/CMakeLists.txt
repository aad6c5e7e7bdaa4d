# The package defines manifork::cxx anew, with Eigen and C++20 only for a project that has C++.
add_library(manifork::cxx INTERFACE IMPORTED GLOBAL)
target_link_libraries(manifork::cxx INTERFACE Eigen3::Eigen)
target_compile_features(manifork::cxx INTERFACE cxx_std_20)

add_library(manifork_sdk INTERFACE)
add_library(manifork::sdk ALIAS manifork_sdk)
set_target_properties(manifork_sdk PROPERTIES EXPORT_NAME sdk)
target_include_directories(manifork_sdk INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(manifork_sdk INTERFACE manifork::cxx)
# The host owns the threads.
target_compile_definitions(manifork_sdk INTERFACE EIGEN_DONT_PARALLELIZE)

include(cmake/ManiforkPlugin.cmake)
