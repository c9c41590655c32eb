# The `doc` target builds the site into doc/html, and fails on any warning. The `man` target builds
# the man pages with the rest, where Doxygen is at hand.

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

find_program(DOXYGEN_EXECUTABLE doxygen)
find_package(Python3 3.8 QUIET COMPONENTS Interpreter)
find_path(QUERN_DOC_THEME doxygen-awesome.css PATHS /usr/share /usr/local/share
          PATH_SUFFIXES doxygen-awesome-css NO_CMAKE_FIND_ROOT_PATH
          DOC "The folder of the doxygen-awesome-css theme")

set(build_doc ${Python3_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/doc/site/build.py
              --doxygen ${DOXYGEN_EXECUTABLE} --version ${PROJECT_VERSION}
              --output ${PROJECT_BINARY_DIR}/doc)

if(DOXYGEN_EXECUTABLE AND Python3_FOUND AND QUERN_DOC_THEME)
  add_custom_target(doc COMMAND ${build_doc} html --theme ${QUERN_DOC_THEME} VERBATIM
                    COMMENT "Building ${PROJECT_BINARY_DIR}/doc/html/index.html")
else()
  add_custom_target(doc VERBATIM
    COMMAND ${CMAKE_COMMAND} -E echo
            "The site needs Doxygen, its theme doxygen-awesome-css and Python 3. Install them and"
            "configure again, or on Debian and Ubuntu run scripts/doc."
    COMMAND ${CMAKE_COMMAND} -E false)
endif()

if(DOXYGEN_EXECUTABLE AND Python3_FOUND AND UNIX AND NOT CMAKE_CROSSCOMPILING)
  include(GNUInstallDirs)
  file(GLOB man_sources CONFIGURE_DEPENDS include/quern/*.h doc/site/*
       tests/programs/reference/*.c)
  add_custom_command(OUTPUT doc/man/man3/quern.3 COMMAND ${build_doc} man VERBATIM
                     DEPENDS ${man_sources} include/quern.h include/quern/iocp/quern_iocp.h
                     COMMENT "Building the man pages")
  add_custom_target(man ALL DEPENDS doc/man/man3/quern.3)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/doc/man/man3 DESTINATION ${CMAKE_INSTALL_MANDIR} OPTIONAL)
endif()
