# The manual's snippets that no example holds, with just enough around them. They are only compiled.
add_library(manual_snippets OBJECT files.c observing.c rules.c scheduler.c services.c streams.c
                                   bridge.c prefetch.c sorted_runs.c)
target_link_libraries(manual_snippets PRIVATE quern::quern PkgConfig::LIBUV)
if(TARGET quern::tls)
  target_sources(manual_snippets PRIVATE tls.c)
endif()
if(NOT MSVC)
  target_compile_options(manual_snippets PRIVATE -Wno-missing-prototypes -Wno-unused-parameter)
endif()

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER AND NOT CMAKE_CROSSCOMPILING)
  enable_language(CXX)
  add_library(manual_cpp_snippets OBJECT exceptions.cpp)
  target_link_libraries(manual_cpp_snippets PRIVATE quern::quern)
endif()
