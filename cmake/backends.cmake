# Chooses the backends to build in. Sets QUERN_BACKENDS, in order of preference.

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(default_backends io_uring epoll)
else()
  message(FATAL_ERROR "Quern has no backend for ${CMAKE_SYSTEM_NAME}")
endif()
set(QUERN_BACKENDS "${default_backends}" CACHE STRING "Backends to build in, best first")

if(io_uring IN_LIST QUERN_BACKENDS)
  pkg_check_modules(LIBURING REQUIRED IMPORTED_TARGET liburing>=2.3)
endif()
