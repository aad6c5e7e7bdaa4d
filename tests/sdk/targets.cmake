# The code that the docs show and that `manifork new` writes, built as plugins in examples/LANGUAGE.
function(add_example_plugin target source manifest destination)
  manifork_add_plugin(${target} SOURCES "${source}" LIBRARIES m MANIFEST "${manifest}"
                      DESTINATION "${CMAKE_CURRENT_BINARY_DIR}/examples/${destination}")
  target_compile_options(${target}.baseline PRIVATE -O0 $<$<COMPILE_LANGUAGE:C>:-Wno-unused-parameter>)
  add_dependencies(test_sdk ${target})
endfunction()

foreach(kind manifold loss strategy)
  set(template "${PROJECT_SOURCE_DIR}/sdk/templates/${kind}")
  foreach(language c cpp)
    add_example_plugin(template_${kind}_${language} "${template}/plugin.${language}"
                       "${template}/manifest.json" ${language})
  endforeach()
endforeach()
set(torus "${PROJECT_SOURCE_DIR}/examples/torus")
add_example_plugin(example_torus "${torus}/torus.cpp" "${torus}/manifest.json" cpp)

# The example's own three lines, as a third party has them.
target_sources(test_sdk PRIVATE "${torus}/conformance.cpp")
set_source_files_properties("${torus}/conformance.cpp" PROPERTIES UNITY_GROUP tests_sdk)
target_compile_definitions(test_sdk PRIVATE
  MANIFORK_HOST="$<TARGET_FILE:manifork>" TORUS_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/examples/cpp/torus"
  CMAKE="${CMAKE_COMMAND}" SANITIZED=$<BOOL:${MANIFORK_SANITIZE}>)
target_link_libraries(test_sdk PRIVATE manifork_api)
add_dependencies(test_sdk manifork manifork_manuals fixture_frozen)
