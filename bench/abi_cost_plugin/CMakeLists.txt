cmake_minimum_required(VERSION 3.25)
project(abi_cost LANGUAGES CXX)

find_package(manifork REQUIRED)
manifork_add_plugin(abi_cost_plugin VECTORISED SOURCES abi_cost.cpp DESTINATION "${PROJECT_BINARY_DIR}")
