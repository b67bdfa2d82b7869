# What `cmake --install` installs, and so what both packages hold.
include(GNUInstallDirs)

# The tarball carries its libraries in lib/gridrun. Linking with the final RPATH spares CMake's
# padding, whose empty entries would make the built program search the current folder.
set_target_properties(gridrun PROPERTIES
  INSTALL_RPATH "$ORIGIN/../lib/gridrun"
  INSTALL_RPATH_USE_LINK_PATH ON
  BUILD_WITH_INSTALL_RPATH ON)
# An RPATH, unlike a RUNPATH, also holds for the libraries that those need.
target_link_options(gridrun PRIVATE LINKER:--disable-new-dtags)
install(TARGETS gridrun)
set_target_properties(gridrun_runtime PROPERTIES INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS gridrun_runtime LIBRARY DESTINATION lib/gridrun)
install(FILES ${PROJECT_BINARY_DIR}/gridrun_properties.cuh DESTINATION lib/gridrun)
install(PROGRAMS scripts/nightly TYPE BIN RENAME gridrun-nightly)

install(DIRECTORY jobs data DESTINATION ${CMAKE_INSTALL_DATADIR}/gridrun PATTERN runs EXCLUDE)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/job.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/gridrun)
# bash-completion loads a file by the name of the command.
foreach(command gridrun gridrun-nightly)
  install(FILES ${CMAKE_CURRENT_LIST_DIR}/completion.bash RENAME ${command}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()
install(DIRECTORY docs TYPE DOC)
install(FILES README.md TYPE DOC)
# The manual links to the examples as ../jobs.
file(CREATE_LINK ../../gridrun/jobs ${PROJECT_BINARY_DIR}/jobs SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/jobs TYPE DOC)
