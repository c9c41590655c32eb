# What `cmake --install` installs, and the packages that CPack makes of it. Every installed file
# finds the others by a relative path, so the prefix can be moved.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/quern)
set(generated ${PROJECT_BINARY_DIR}/package)
set(iocp_headers ${CMAKE_INSTALL_INCLUDEDIR}/quern/iocp)

install(DIRECTORY include/ TYPE INCLUDE PATTERN iocp EXCLUDE PATTERN tls.h EXCLUDE
        PATTERN curl.h EXCLUDE)
install(FILES LICENSE README.md TYPE DOC)
if(QUERN_BUILD_PROGRAMS)
  install(TARGETS quern-echo quern-load)
endif()

# Each linkage has its own file of targets, under the same names. quern-config.cmake loads one.
foreach(linkage IN LISTS quern_linkages)
  install(TARGETS quern_${linkage} EXPORT quern-${linkage}
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  if(NOT WIN32)
    install(TARGETS quern_iocp_${linkage} EXPORT quern-${linkage}
            INCLUDES DESTINATION ${iocp_headers} ${iocp_headers}/spellings)
  endif()
  install(EXPORT quern-${linkage} NAMESPACE quern:: DESTINATION ${package_folder})
endforeach()
configure_file(cmake/quern-config.cmake.in ${generated}/quern-config.cmake @ONLY)
# A project that asks for an earlier minor version is compiled anew, so only the API matters here.
write_basic_package_version_file(${generated}/quern-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/quern-config.cmake ${generated}/quern-config-version.cmake
        DESTINATION ${package_folder})

# quern_install_pc(NAME DESCRIPTION [CFLAGS ...] [LIBS ...] [REQUIRES ...] [STATIC_LIBS ...]
#                  [STATIC_REQUIRES ...])
function(quern_install_pc name description)
  set(fields CFLAGS LIBS REQUIRES STATIC_LIBS STATIC_REQUIRES)
  cmake_parse_arguments(PARSE_ARGV 2 pc "" "" "${fields}")
  if(NOT shared IN_LIST quern_linkages)
    list(APPEND pc_LIBS ${pc_STATIC_LIBS})
    list(APPEND pc_REQUIRES ${pc_STATIC_REQUIRES})
    set(pc_STATIC_LIBS "")
    set(pc_STATIC_REQUIRES "")
  endif()
  foreach(field IN LISTS fields)
    list(JOIN pc_${field} " " pc_${field})
  endforeach()
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE to_prefix
             BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  foreach(folder LIBDIR INCLUDEDIR)
    file(RELATIVE_PATH to_${folder} ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_${folder}})
  endforeach()
  configure_file(cmake/package.pc.in ${generated}/${name}.pc @ONLY)
  install(FILES ${generated}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# Some systems give libuv's archive another name than its shared library, and so another module.
set(static_modules ${quern_modules})
pkg_check_modules(QUERN_LIBUV_ARCHIVE QUIET libuv-static)
if(QUERN_LIBUV_ARCHIVE_FOUND AND shared IN_LIST quern_linkages)
  list(TRANSFORM static_modules REPLACE "^libuv" libuv-static)
endif()
list(TRANSFORM static_modules REPLACE ">=" " >= ")
get_target_property(system_libraries quern_static LINK_LIBRARIES)
list(FILTER system_libraries INCLUDE REGEX "^[a-z0-9_]+$")
list(TRANSFORM system_libraries PREPEND -l)
quern_install_pc(quern "${PROJECT_DESCRIPTION}" CFLAGS [[-I${includedir}]] ${QUERN_FIBER_OPTIONS}
                 LIBS [[-L${libdir}]] -lquern STATIC_REQUIRES ${static_modules}
                 STATIC_LIBS ${system_libraries} ${CMAKE_THREAD_LIBS_INIT})

if(WIN32)
  # Here the Win32 layer is only the system's libraries.
  foreach(linkage IN LISTS quern_linkages)
    install(TARGETS quern_iocp EXPORT quern-${linkage})
  endforeach()
  install(FILES ${PROJECT_BINARY_DIR}/quern-iocp.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
else()
  install(DIRECTORY include/quern/iocp/ ${PROJECT_BINARY_DIR}/include/quern/iocp/spellings
          DESTINATION ${iocp_headers})
  if(TARGET quern_iocp_shared)
    # It finds libquern beside itself.
    set_target_properties(quern_iocp_shared PROPERTIES
                          INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
  endif()
  quern_install_pc(quern-iocp "Win32 completion ports and Winsock over Quern"
                   CFLAGS [[-I${includedir}/quern/iocp -I${includedir}/quern/iocp/spellings]]
                          ${quern_iocp_options}
                   LIBS [[-L${libdir}]] -lquern-iocp ${quern_iocp_libraries}
                   REQUIRES quern = ${PROJECT_VERSION})
  include(tools/port/install.cmake)
endif()

# An optional library's targets have a file of their own, so that a program that does not use it
# needs nothing of what it links.
foreach(name tls curl)
  if(NOT TARGET quern_${name}_static)
    continue()
  endif()
  install(FILES include/quern/${name}.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/quern)
  foreach(linkage IN LISTS quern_linkages)
    install(TARGETS quern_${name}_${linkage} EXPORT quern-${name}-${linkage})
    install(EXPORT quern-${name}-${linkage} NAMESPACE quern:: DESTINATION ${package_folder})
  endforeach()
  if(TARGET quern_${name}_shared)
    set_target_properties(quern_${name}_shared PROPERTIES
                          INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
  endif()
endforeach()
if(TARGET quern_curl_static)
  quern_install_pc(quern-curl "libcurl's transfers as operations of Quern"
                   LIBS [[-L${libdir}]] -lquern-curl
                   REQUIRES quern = ${PROJECT_VERSION} libcurl >= 7.84)
endif()
if(TARGET quern_tls_static)
  quern_install_pc(quern-tls "TLS streams for Quern" LIBS [[-L${libdir}]] -lquern-tls
                   REQUIRES quern = ${PROJECT_VERSION} STATIC_REQUIRES openssl >= 3.0)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/packages.cmake)
endif()
