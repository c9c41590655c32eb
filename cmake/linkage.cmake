# Chooses between static and shared. Sets QUERN_LINKAGE, which is what quern::quern stands for, and
# quern_linkages, those that have targets.

if(NOT QUERN_LINKAGE)
  if(BUILD_SHARED_LIBS AND NOT PROJECT_IS_TOP_LEVEL)
    set(QUERN_LINKAGE shared)
  else()
    set(QUERN_LINKAGE static)
  endif()
elseif(NOT QUERN_LINKAGE MATCHES "^(static|shared)$")
  message(FATAL_ERROR "QUERN_LINKAGE must be static or shared, not '${QUERN_LINKAGE}'")
elseif(QUERN_LINKAGE STREQUAL "shared" AND (QUERN_BUILD_TESTS OR QUERN_BUILD_PROGRAMS))
  message(FATAL_ERROR "Quern's own tests and programs link statically: leave QUERN_LINKAGE unset. "
                      "QUERN_BUILD_SHARED builds the shared library.")
endif()

set(quern_linkages static)
if(QUERN_BUILD_SHARED OR QUERN_LINKAGE STREQUAL "shared")
  list(APPEND quern_linkages shared)
endif()

if(QUERN_INSTALL)
  include(GNUInstallDirs)
endif()

# quern_add_linkage(TARGET NAME LINKAGE SOURCE...): libquern, or with the NAME iocp libquern-iocp.
function(quern_add_linkage target name linkage)
  string(TOUPPER ${linkage} type)
  add_library(${target} ${type} ${ARGN})
  string(REPLACE quern-quern quern file quern-${name})
  if(MSVC AND linkage STREQUAL "static")
    string(APPEND file _static) # The DLL's import library has the plain name.
  endif()
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file} EXPORT_NAME ${name}
                        C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  endif()
  if(linkage STREQUAL "shared")
    set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${quern_abi})
    if(UNIX AND NOT APPLE)
      # A thread that has used a port calls into the library as it exits.
      target_link_options(${target} PRIVATE LINKER:-z,nodelete)
    endif()
  endif()
  if(linkage STREQUAL QUERN_LINKAGE)
    add_library(quern::${name} ALIAS ${target})
  endif()
  # Another project builds only what it links.
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT QUERN_INSTALL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()
