# Makes <folder>/<name>.schema.hpp, which holds <name>.schema.json as the text <name>_schema.
function(embed_schema folder name)
  set(source "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/${name}.schema.json")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
  file(READ "${source}" text)
  file(CONFIGURE OUTPUT "${folder}/${name}.schema.hpp" @ONLY CONTENT
       "#pragma once\ninline constexpr const char* @name@_schema = R\"json(@text@)json\";\n")
endfunction()
embed_schema(job job)
embed_schema(plugins manifest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/framework/api/[^/]*$")
add_library(manifork_framework STATIC ${sources})
set_target_properties(manifork_framework PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
unite_by_folder(manifork_framework)
add_library(manifork::framework ALIAS manifork_framework)
target_include_directories(manifork_framework PUBLIC . "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_definitions(manifork_framework PRIVATE BOOST_DLL_USE_STD_FS)
target_link_libraries(manifork_framework
  PUBLIC manifork::sdk fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE Boost::mpi MPI::MPI_CXX TBB::tbb ${CMAKE_DL_LIBS})
include(data/libraries.cmake)
add_subdirectory(api)
