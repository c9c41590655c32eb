# CPack's settings: a .tar.gz everywhere, and a .deb where a Debian system builds for itself.

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_CONTACT "The Quern authors")
set(CPACK_PACKAGE_VENDOR "${CPACK_PACKAGE_CONTACT}")
set(CPACK_PACKAGE_DESCRIPTION "The libraries, their headers, and the tools quern-echo and quern-load.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
string(TOLOWER quern-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}
       CPACK_PACKAGE_FILE_NAME)
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "^${PROJECT_SOURCE_DIR}/build/")

if(EXISTS /etc/debian_version AND NOT CMAKE_CROSSCOMPILING)
  list(APPEND CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  # dpkg-shlibdeps adds what the binaries load. These are what building against them needs.
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  list(TRANSFORM quern_modules REPLACE "^(.+)>=(.+)$" "\\1-dev (>= \\2)" OUTPUT_VARIABLE depends)
  list(TRANSFORM depends REPLACE "^libuv" libuv1)
  list(APPEND depends "pkgconf | pkg-config")
  list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
endif()

include(CPack)
