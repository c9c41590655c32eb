# Installs quern-port. cmake/install.cmake includes this.

set(port_modules ${CMAKE_INSTALL_DATADIR}/quern)
foreach(part "modules;port_modules" "headers;iocp_headers" "package;package_folder")
  list(GET part 0 name)
  list(GET part 1 folder)
  cmake_path(ABSOLUTE_PATH ${folder} BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE full)
  file(RELATIVE_PATH to_${name} ${CMAKE_INSTALL_FULL_BINDIR} ${full})
endforeach()
configure_file(${CMAKE_CURRENT_LIST_DIR}/quern-port.in ${generated}/quern-port @ONLY)
install(PROGRAMS ${generated}/quern-port TYPE BIN)
install(DIRECTORY ${CMAKE_CURRENT_LIST_DIR}/quern_port DESTINATION ${port_modules}
        FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/quern-port.cmake ${CMAKE_CURRENT_LIST_DIR}/low_addresses.c
        DESTINATION ${package_folder})
