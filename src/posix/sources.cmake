if(UNIX)
  list(APPEND sources posix/calls.c posix/datagram.c posix/file.c posix/local.c posix/pipe.c
       posix/socket.c posix/system.c)
endif()
if(UNIX AND NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  list(APPEND sources posix/system_generic.c)
endif()
if(posix IN_LIST QUERN_BACKENDS)
  list(APPEND sources posix/backend.c)
endif()
if(QUERN_BASIC_POSIX)
  set_source_files_properties(posix/calls.c posix/socket.c PROPERTIES
                              COMPILE_DEFINITIONS QUERN_BASIC_POSIX)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Never built: it puts the file in the linter's database.
  add_library(quern_generic_system OBJECT EXCLUDE_FROM_ALL posix/system_generic.c)
  target_link_libraries(quern_generic_system PRIVATE quern_private PkgConfig::LIBUV)
endif()
