if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT QUERN_BUILD_PROGRAMS)
  message(FATAL_ERROR "QUERN_BUILD_BENCH needs Linux and QUERN_BUILD_PROGRAMS")
endif()

# The peers that are written in C++ get the very flags that Quern does.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(CMAKE_CXX_FLAGS "${CMAKE_C_FLAGS}")
set(CMAKE_CXX_FLAGS_${build_type} "${CMAKE_C_FLAGS_${build_type}}")

find_package(TBB REQUIRED)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)

# Cases register themselves, so adding one takes only a new file.
file(GLOB cases CONFIGURE_DEPENDS cases/*.c cases/*.cpp)
file(GLOB harness CONFIGURE_DEPENDS harness/*.c)
file(GLOB sweep CONFIGURE_DEPENDS sweep/*.c)
file(GLOB sweep_win32 CONFIGURE_DEPENDS sweep/win32/*.c)

add_library(bench_harness OBJECT ${harness} ../tools/common/descriptors_posix.c)
add_library(bench_win32 OBJECT ${sweep_win32})
foreach(target bench_harness bench_win32)
  target_include_directories(${target} PUBLIC harness sweep)
  target_link_libraries(${target} PUBLIC PkgConfig::LIBUV Threads::Threads m)
endforeach()
target_include_directories(bench_harness PRIVATE ../include ../tools)
target_include_directories(bench_win32 PRIVATE
                           $<TARGET_PROPERTY:quern::iocp,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(bench_win32 PRIVATE $<TARGET_PROPERTY:quern::iocp,INTERFACE_COMPILE_OPTIONS>)

add_executable(quern-bench ${cases} ${sweep})
target_link_libraries(quern-bench PRIVATE bench_harness bench_win32 quern_static
                                          $<LINK_ONLY:quern_iocp_static>)
target_include_directories(quern-bench SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
target_link_libraries(quern-bench PRIVATE quern_tools_common TBB::tbb PkgConfig::LIBURING)

# iocp-ported runs built programs, one of them for Windows.
set(iocp_source ${PROJECT_SOURCE_DIR}/examples/iocp_server.c)
set(iocp_exe ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/iocp_server.exe)
find_program(MINGW_COMPILER x86_64-w64-mingw32-gcc-win32)
if(MINGW_COMPILER)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_C_FLAGS_${build_type}}")
  add_custom_command(OUTPUT ${iocp_exe} DEPENDS ${iocp_source} VERBATIM
                     COMMAND ${MINGW_COMPILER} ${flags} ${iocp_source} -o ${iocp_exe} -lws2_32
                             -lmswsock)
  target_sources(quern-bench PRIVATE ${iocp_exe})
endif()
add_dependencies(quern-bench iocp_server)
set_property(SOURCE cases/iocp_ported.c PROPERTY COMPILE_DEFINITIONS
             IOCP_SERVER_PATH="$<TARGET_FILE:iocp_server>" IOCP_SERVER_EXE_PATH="${iocp_exe}"
             WINE_SCRIPT_PATH="${PROJECT_SOURCE_DIR}/scripts/wine")

# scripts/bench builds the peers that are written in Go and Rust.
set_property(SOURCE harness/peer.c PROPERTY COMPILE_DEFINITIONS
             BENCH_PEERS_PATH="${PROJECT_BINARY_DIR}/peers")

file(GLOB case_scripts CONFIGURE_DEPENDS cases/*.cmake)
foreach(script IN LISTS case_scripts)
  include(${script})
endforeach()
