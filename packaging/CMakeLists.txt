# The installed tree and its packages. Its parts find each other by relative paths, so it can move.
# The build folder has the same layout, and so serves as an installation too.
include(CMakePackageConfigHelpers)

set(sdk "${PROJECT_SOURCE_DIR}/sdk")
set(package_folder lib/cmake/manifork)

install(TARGETS manifork manifork_api manifork_sdk EXPORT manifork
        RUNTIME DESTINATION bin LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY "${sdk}/include/" "${PROJECT_SOURCE_DIR}/framework/api/include/" DESTINATION include)

install(EXPORT manifork NAMESPACE manifork:: FILE maniforkTargets.cmake DESTINATION ${package_folder})
export(EXPORT manifork NAMESPACE manifork::
       FILE "${PROJECT_BINARY_DIR}/${package_folder}/maniforkTargets.cmake")
set(version_file "${PROJECT_BINARY_DIR}/${package_folder}/maniforkConfigVersion.cmake")
write_basic_package_version_file("${version_file}" COMPATIBILITY SameMajorVersion)
file(GLOB package_files "${sdk}/cmake/*")
foreach(file IN LISTS package_files)
  configure_file("${file}" "${PROJECT_BINARY_DIR}/${package_folder}/" COPYONLY)
endforeach()
install(FILES ${package_files} "${version_file}" DESTINATION ${package_folder})

file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/manifork")
file(CREATE_LINK "${sdk}/templates" "${PROJECT_BINARY_DIR}/share/manifork/templates" SYMBOLIC)
install(DIRECTORY "${sdk}/templates" "${PROJECT_SOURCE_DIR}/examples" DESTINATION share/manifork
        PATTERN build EXCLUDE)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" DESTINATION share/doc/manifork)
install(FILES "${PROJECT_SOURCE_DIR}/README.md" DESTINATION share/doc/manifork OPTIONAL)

# The host writes these from its own options, so they cannot fall behind.
function(add_manual file destination)
  set(path "${CMAKE_CURRENT_BINARY_DIR}/${file}")
  add_custom_command(OUTPUT "${path}" COMMAND manifork ${ARGN} > "${path}" DEPENDS manifork VERBATIM)
  install(FILES "${path}" DESTINATION share/${destination})
  target_sources(manifork_manuals PRIVATE "${path}")
endfunction()
add_custom_target(manifork_manuals ALL)
add_manual(manifork.1 man/man1 manual)
add_manual(manifork.bash bash-completion/completions completion bash)
add_manual(_manifork zsh/vendor-completions completion zsh)
add_manual(manifork.fish fish/vendor_completions.d completion fish)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "Manifork maintainers <maintainers@users.noreply.manifork.example>")
set(CPACK_PACKAGE_DESCRIPTION
    "Means, medians, subspaces, regressions and their uncertainty, on one machine or under MPI.
Manifolds, losses and strategies are plugins, and the SDK for writing more is included.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, g++, libeigen3-dev, libgtest-dev")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
include(CPack)
