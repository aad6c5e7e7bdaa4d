# The libraries that read files.
target_link_libraries(manifork_framework PRIVATE Boost::iostreams)

# libhdf5 is linked into a module of its own, which is loaded only for an HDF5 file.
find_package(HDF5 1.10.3 REQUIRED COMPONENTS C)
get_target_property(framework_sources manifork_framework SOURCES)
list(FILTER framework_sources EXCLUDE REGEX "/hdf5_module/")
set_property(TARGET manifork_framework PROPERTY SOURCES ${framework_sources})

add_library(manifork_hdf5 MODULE "${CMAKE_CURRENT_LIST_DIR}/hdf5_module/module.cpp")
target_link_libraries(manifork_hdf5 PRIVATE manifork::sdk HDF5::HDF5)
set_target_properties(manifork_hdf5 PROPERTIES
  PREFIX "" OUTPUT_NAME hdf5 LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib/manifork")
add_dependencies(manifork_framework manifork_hdf5)
install(TARGETS manifork_hdf5 LIBRARY DESTINATION lib/manifork)
