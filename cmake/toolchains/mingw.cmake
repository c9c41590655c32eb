# 64-bit Windows, cross-built with MinGW and run under Wine. scripts/setup-mingw prepares it.

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-win32)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
get_filename_component(CMAKE_CROSSCOMPILING_EMULATOR ${CMAKE_CURRENT_LIST_DIR}/../../scripts/wine
                       ABSOLUTE)
# Programs then need no DLL of the compiler's.
set(CMAKE_EXE_LINKER_FLAGS_INIT -static-libgcc)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -static-libgcc)

include(${CMAKE_CURRENT_LIST_DIR}/cache.cmake)
if(NOT IS_DIRECTORY ${quern_cache}/mingw)
  message(FATAL_ERROR "The libraries for Windows are not built yet: run scripts/setup-mingw")
endif()

set(CMAKE_FIND_ROOT_PATH ${quern_cache}/mingw /usr/x86_64-w64-mingw32)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_LIBDIR} ${quern_cache}/mingw/lib/pkgconfig)
set(ENV{PKG_CONFIG_PATH} "")
