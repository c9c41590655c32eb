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

add_executable(quern-bench harness/main.c harness/report.c harness/run.c harness/server.c
                           harness/support.c ${cases})
target_include_directories(quern-bench PRIVATE harness)
target_include_directories(quern-bench SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
target_link_libraries(quern-bench PRIVATE quern::quern quern_tools_common PkgConfig::LIBUV TBB::tbb
                                          PkgConfig::LIBURING Threads::Threads m)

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
add_dependencies(quern-bench iocp_server quern-echo)
set_property(SOURCE cases/iocp_ported.c PROPERTY COMPILE_DEFINITIONS
             IOCP_SERVER_PATH="$<TARGET_FILE:iocp_server>" IOCP_SERVER_EXE_PATH="${iocp_exe}"
             QUERN_ECHO_PATH="$<TARGET_FILE:quern-echo>"
             WINE_SCRIPT_PATH="${PROJECT_SOURCE_DIR}/scripts/wine")
