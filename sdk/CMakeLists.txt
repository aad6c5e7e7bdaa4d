add_library(manifork_sdk INTERFACE)
add_library(manifork::sdk ALIAS manifork_sdk)
target_include_directories(manifork_sdk INTERFACE include)
target_link_libraries(manifork_sdk INTERFACE Eigen3::Eigen)
target_compile_features(manifork_sdk INTERFACE cxx_std_20)
# The host owns the threads.
target_compile_definitions(manifork_sdk INTERFACE EIGEN_DONT_PARALLELIZE)

include(cmake/ManiforkPlugin.cmake)
