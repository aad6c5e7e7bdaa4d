file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(manifork ${sources})
target_link_libraries(manifork PRIVATE manifork::framework CLI11::CLI11)
target_compile_definitions(manifork PRIVATE MANIFORK_VERSION="${PROJECT_VERSION}")
set_target_properties(manifork PROPERTIES EXPORT_NAME host
                      RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
unite_by_folder(manifork)
# The build runs the host for its manuals, and mold returns before it has closed the file.
if(CMAKE_EXE_LINKER_FLAGS MATCHES "mold")
  target_link_options(manifork PRIVATE LINKER:--no-fork)
endif()
