if(UNIX)
  list(APPEND sources posix/calls.c posix/socket.c posix/system.c)
endif()
