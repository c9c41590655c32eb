# 32-bit x86 Linux, which an x86-64 kernel runs natively.

set(CMAKE_SYSTEM_PROCESSOR i686)
set(multiarch i386-linux-gnu)
include(${CMAKE_CURRENT_LIST_DIR}/linux-cross.cmake)

# Programs use the cross compiler's C library, so the system needs no 32-bit one. The old kind of
# search path also serves the libraries' own dependencies.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,--dynamic-linker=${compiler_root}/lib/ld-linux.so.2 \
-Wl,--disable-new-dtags,-rpath,${compiler_root}/lib")
