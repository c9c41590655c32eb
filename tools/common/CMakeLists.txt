# What the tools, the larger examples and the benchmarks share. Include it as "common/NAME.h".

add_library(quern_tools_common STATIC flags.c histogram.c program.c resolve.c)
if(WIN32)
  target_sources(quern_tools_common PRIVATE descriptors_win32.c)
else()
  target_sources(quern_tools_common PRIVATE descriptors_posix.c)
endif()
target_include_directories(quern_tools_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(quern_tools_common PUBLIC quern::quern PRIVATE PkgConfig::LIBUV)

if(TARGET quern::tls)
  add_library(quern_tools_tls STATIC tls.c)
  target_link_libraries(quern_tools_tls PRIVATE quern::tls)
else()
  add_library(quern_tools_tls STATIC tls_missing.c)
endif()
target_link_libraries(quern_tools_tls PUBLIC quern_tools_common)
