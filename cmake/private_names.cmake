# A static library cannot hide its internal names, and a program may well have a timer_run of its
# own. So whatever links the target quern_private_names is compiled with a generated header that
# turns each function and variable of the private headers into quern__NAME, unless
# QUERN_PLAIN_NAMES is defined.

function(quern_write_private_names output)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
  list(TRANSFORM QUERN_BACKENDS APPEND _backend OUTPUT_VARIABLE names)
  foreach(header IN LISTS headers)
    file(READ ${header} text)
    string(REGEX REPLACE "\n[A-Z_]+\\([^)\n]*\\) " "\n" text "${text}") # An attribute's macro.
    # Semicolons and brackets would upset CMake's lists; each ends a variable's name.
    string(REGEX REPLACE "[;[]" "(" text "${text}")
    string(REGEX MATCHALL "\n[A-Za-z_][A-Za-z0-9_ *]*\\(" declarations "${text}")
    foreach(declaration IN LISTS declarations)
      if(NOT declaration MATCHES "^\n(static|typedef|(struct|union|enum) [a-z0-9_]+\\()"
         AND declaration MATCHES "[\n *]([a-z][a-z0-9_]*)\\($")
        list(APPEND names ${CMAKE_MATCH_1})
      endif()
    endforeach()
  endforeach()
  list(FILTER names EXCLUDE REGEX "^quern_")
  list(REMOVE_DUPLICATES names)
  list(TRANSFORM names REPLACE "^(.+)$" "#define \\1 quern__\\1\n")
  list(JOIN names "" definitions)
  # clang-tidy passes over some faults in what comes from a macro.
  set(condition "!defined(__clang_analyzer__) && !defined(QUERN_PLAIN_NAMES)")
  file(CONFIGURE OUTPUT ${output} CONTENT "#if ${condition}\n${definitions}#endif\n")
endfunction()

set(private_names ${PROJECT_BINARY_DIR}/private_names.h)
quern_write_private_names(${private_names})
add_library(quern_private_names INTERFACE)
target_compile_options(quern_private_names INTERFACE
                       $<IF:$<BOOL:${MSVC}>,/FI,-include>${private_names})
