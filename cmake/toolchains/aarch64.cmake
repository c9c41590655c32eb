# 64-bit Arm Linux, run under qemu-user.

set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(multiarch aarch64-linux-gnu)
include(${CMAKE_CURRENT_LIST_DIR}/linux-cross.cmake)

set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L ${compiler_root})
