# manifork_add_plugin(<target> SOURCES <file>... [LIBRARIES <target>...] [MANIFEST <file>]
#                     [DESTINATION <folder>] [VECTORISED] [INSTALL])
#
# Builds a plugin into <DESTINATION>/<the manifest's name>/: a library with one export, and the
# manifest with its "libraries" filled in. VECTORISED builds a library for each x86-64 level from
# the same sources, among which the host chooses. INSTALL has `cmake --install` put the folder
# where a host with the same prefix finds it.

set(MANIFORK_CPU_LEVELS "baseline;x86-64-v3;x86-64-v4"
    CACHE STRING "The CPU levels that vectorised plugins are built for")

function(manifork_add_plugin target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "VECTORISED;INSTALL" "MANIFEST;DESTINATION"
                        "SOURCES;LIBRARIES")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCES)
    message(FATAL_ERROR "manifork_add_plugin: expected <target> SOURCES <file>..., found ${ARGV}")
  endif()
  if(NOT arg_MANIFEST)
    set(arg_MANIFEST manifest.json)
  endif()
  if(NOT arg_DESTINATION)
    set(arg_DESTINATION "${CMAKE_BINARY_DIR}/lib/manifork/plugins")
  endif()
  cmake_path(ABSOLUTE_PATH arg_MANIFEST)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${arg_MANIFEST}")
  file(READ "${arg_MANIFEST}" manifest)
  string(JSON name GET "${manifest}" name)
  string(JSON version GET "${manifest}" version)
  set(folder "${arg_DESTINATION}/${name}")

  set(levels baseline)
  if(arg_VECTORISED AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    set(levels ${MANIFORK_CPU_LEVELS})
  endif()

  set(installed "lib/manifork/plugins/${name}")
  if(MANIFORK_INSTALL_ALL_PLUGINS)
    set(arg_INSTALL ON)
  endif()

  add_custom_target(${target} ALL)
  set(libraries "")
  foreach(level IN LISTS levels)
    set(library ${target}.${level})
    add_library(${library} MODULE ${arg_SOURCES})
    add_dependencies(${target} ${library})
    target_link_libraries(${library} PRIVATE manifork::sdk ${arg_LIBRARIES})
    target_compile_definitions(${library} PRIVATE
      MF_PLUGIN_NAME="${name}" MF_PLUGIN_VERSION="${version}")
    # Nothing reads errno after sqrt, and setting it keeps loops scalar.
    target_compile_options(${library} PRIVATE -fno-math-errno)
    if(NOT level STREQUAL "baseline")
      target_compile_options(${library} PRIVATE -march=${level})
      # Without this Highway's static target stops at SSSE3, since the levels omit AES.
      target_compile_definitions(${library} PRIVATE HWY_DISABLE_PCLMUL_AES)
    endif()
    # Hidden visibility alone still exports the standard library's template instances.
    set(exports "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map")
    target_link_options(${library} PRIVATE "LINKER:--version-script=${exports}")
    set_target_properties(${library} PROPERTIES
      PREFIX "" SUFFIX ".so" OUTPUT_NAME "${name}.${level}"
      LIBRARY_OUTPUT_DIRECTORY "$<1:${folder}>" # An expression keeps out a folder per build type.
      C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
    if(arg_INSTALL)
      install(TARGETS ${library} DESTINATION "${installed}")
    endif()
    list(APPEND libraries "\"${level}\": \"${name}.${level}.so\"")
  endforeach()

  # Spliced in as text, because string(JSON SET) sorts the keys and so reorders the options.
  list(JOIN libraries ", " libraries)
  string(REGEX REPLACE "[ \t\r\n]*}[ \t\r\n]*$" ",\n  \"libraries\": {${libraries}}\n}\n"
         manifest "${manifest}")
  file(WRITE "${folder}/manifest.json" "${manifest}")
  if(arg_INSTALL)
    install(FILES "${folder}/manifest.json" DESTINATION "${installed}")
  endif()
endfunction()
