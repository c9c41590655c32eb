# Chooses the backends to build in. Sets QUERN_BACKENDS, in order of preference.

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(default_backends io_uring epoll)
elseif(WIN32)
  set(default_backends iocp)
elseif(CMAKE_SYSTEM_NAME STREQUAL "SunOS")
  set(default_backends solaris solaris_direct)
else()
  set(default_backends posix)
endif()
set(QUERN_BACKENDS "${default_backends}" CACHE STRING "Backends to build in, best first")
option(QUERN_SOLARIS_MODEL "Run the Solaris backends on Linux, over the model in tests/" OFF)
option(QUERN_BASIC_POSIX "Do without the calls that macOS lacks, to test that code elsewhere" OFF)

if(io_uring IN_LIST QUERN_BACKENDS)
  quern_need_module(liburing 2.3)
endif()
