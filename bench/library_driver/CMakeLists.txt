cmake_minimum_required(VERSION 3.25)
project(library_driver LANGUAGES CXX)

find_package(manifork REQUIRED)
add_executable(library_driver library_driver.cpp)
target_link_libraries(library_driver PRIVATE manifork::framework)
