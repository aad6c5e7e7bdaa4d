# Builds of the wrong manifold whose fault is in the library itself, as wrong/NAME.so.
function(add_wrong_library name)
  add_library(wrong_${name} MODULE fixtures/wrong_manifold/wrong_manifold.c)
  target_link_libraries(wrong_${name} PRIVATE manifork::sdk m)
  target_compile_options(wrong_${name} PRIVATE -O0)
  target_compile_definitions(wrong_${name} PRIVATE
                             MF_PLUGIN_NAME="wrong_manifold" MF_PLUGIN_VERSION="1.0.0" ${ARGN})
  set_target_properties(wrong_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/wrong")
  add_dependencies(test_conformance wrong_${name})
endfunction()

add_wrong_library(stray_export STRAY_EXPORT)
add_wrong_library(unresolved UNRESOLVED)
add_wrong_library(future BUILT_FOR=99)
add_wrong_library(shifted SHIFT=1e-6)
add_dependencies(test_conformance manifork fixture_wrong_manifold fixture_wrong_loss
                 fixture_wrong_strategy)
