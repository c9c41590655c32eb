if(CMAKE_SYSTEM_NAME STREQUAL "SunOS")
  # Without _REENTRANT, errno is one variable for all threads. Compilers predefine _XOPEN_SOURCE.
  set(solaris_options -U_XOPEN_SOURCE -D_XOPEN_SOURCE=700 -D__EXTENSIONS__ -D_REENTRANT
                      -D_FILE_OFFSET_BITS=64)
  add_compile_options(${solaris_options})
  # The programs and tests, which are added later, need them too.
  set_property(DIRECTORY ${PROJECT_SOURCE_DIR} APPEND PROPERTY COMPILE_OPTIONS ${solaris_options})
  list(APPEND libraries socket nsl)

  include(CheckFunctionExists)
  check_function_exists(aiowait QUERN_HAVE_AIOWAIT)
  if(solaris IN_LIST QUERN_BACKENDS AND NOT QUERN_HAVE_AIOWAIT)
    message(FATAL_ERROR "This libc has no aiowait: configure with -DQUERN_BACKENDS=solaris_direct")
  endif()
elseif(QUERN_SOLARIS_MODEL)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/solaris/model solaris_model)
  list(APPEND libraries quern_solaris_model)
endif()

if(solaris IN_LIST QUERN_BACKENDS OR solaris_direct IN_LIST QUERN_BACKENDS)
  list(APPEND sources solaris/event_port.c)
endif()
if(solaris IN_LIST QUERN_BACKENDS)
  list(APPEND sources solaris/aio.c solaris/reaper.c)
endif()
if(solaris_direct IN_LIST QUERN_BACKENDS)
  list(APPEND sources solaris/direct.c)
endif()
