# Linux with musl as its C library. `scripts/check-matrix musl` prepares it.

include(${CMAKE_CURRENT_LIST_DIR}/cache.cmake)
set(musl_root ${quern_cache}/musl)
if(NOT IS_DIRECTORY ${musl_root})
  message(FATAL_ERROR "The libraries for musl are not built yet: run scripts/check-matrix musl")
endif()

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${CMAKE_HOST_SYSTEM_PROCESSOR})
set(CMAKE_C_COMPILER musl-gcc)
# The compiler leaves out the system's headers, and so the kernel's too.
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES ${musl_root}/kernel)
# An unwinder that works without glibc, and the index that it reads, which musl-gcc leaves out.
set(CMAKE_C_STANDARD_LIBRARIES_INIT "\"${musl_root}/libgcc_eh.a\" -Wl,--eh-frame-hdr")

set(CMAKE_FIND_ROOT_PATH ${musl_root})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_LIBDIR} ${musl_root}/lib/pkgconfig)
set(ENV{PKG_CONFIG_PATH} "")
