# Each folder with a manifest is a plugin, whose target has the folder's name.
file(GLOB manifests CONFIGURE_DEPENDS */*/manifest.json)
add_custom_target(manifork_plugins)
foreach(manifest IN LISTS manifests)
  cmake_path(GET manifest PARENT_PATH folder)
  cmake_path(GET folder FILENAME plugin)
  add_subdirectory("${folder}")
  add_dependencies(manifork_plugins ${plugin})
endforeach()
