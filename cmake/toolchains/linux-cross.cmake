# Linux on CMAKE_SYSTEM_PROCESSOR, with Debian's cross compiler and the libraries that
# scripts/setup-cross unpacks. The including file also sets `multiarch`, Debian's folder for them.

include(${CMAKE_CURRENT_LIST_DIR}/cache.cmake)
set(cross_root ${quern_cache}/${CMAKE_SYSTEM_PROCESSOR})
if(NOT IS_DIRECTORY ${cross_root})
  message(FATAL_ERROR "Libraries are missing: run scripts/setup-cross ${CMAKE_SYSTEM_PROCESSOR}")
endif()

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_C_COMPILER ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu-gcc)
set(compiler_root /usr/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)

set(CMAKE_FIND_ROOT_PATH ${cross_root} ${compiler_root})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${cross_root})
set(ENV{PKG_CONFIG_LIBDIR} ${cross_root}/usr/lib/${multiarch}/pkgconfig)
set(ENV{PKG_CONFIG_PATH} "")
