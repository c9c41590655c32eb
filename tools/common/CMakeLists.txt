# What the tools, the larger examples and the benchmarks share. Include it as "common/NAME.h".

add_library(quern_tools_common STATIC flags.c histogram.c program.c resolve.c)
if(WIN32)
  target_sources(quern_tools_common PRIVATE descriptors_win32.c)
else()
  target_sources(quern_tools_common PRIVATE descriptors_posix.c)
endif()
target_include_directories(quern_tools_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(quern_tools_common PUBLIC quern::quern PRIVATE PkgConfig::LIBUV)
