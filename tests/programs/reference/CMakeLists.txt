# The examples that the headers quote with @snippet. They are only compiled.
add_library(reference_snippets OBJECT coordination.c core.c extending.c fibers.c integration.c
                                      networking.c processes.c scheduling.c storage.c)
target_link_libraries(reference_snippets PRIVATE quern::quern PkgConfig::LIBUV)
foreach(library tls curl)
  if(TARGET quern::${library})
    target_sources(reference_snippets PRIVATE ${library}.c)
    target_link_libraries(reference_snippets PRIVATE quern::${library})
  endif()
endforeach()
if(NOT MSVC)
  target_compile_options(reference_snippets PRIVATE -Wno-missing-prototypes -Wno-unused-parameter)
endif()

# Apart, so that only this file sees the layer's headers.
if(NOT WIN32)
  add_library(reference_iocp_snippet OBJECT iocp.c)
  target_link_libraries(reference_iocp_snippet PRIVATE quern::iocp)
  target_compile_options(reference_iocp_snippet PRIVATE -Wno-missing-prototypes)
endif()
