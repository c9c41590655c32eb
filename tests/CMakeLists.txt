# quern_add_test(NAME SOURCES file... [LIBRARIES target...] [LABELS label...] [TIMEOUT seconds]
#                [PER_BACKEND])
#
# Builds a CMocka program and registers it with CTest. PER_BACKEND registers it once for each
# built-in backend, as NAME.BACKEND, with QUERN_BACKEND set and the backend as a further label.
function(quern_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "PER_BACKEND" "TIMEOUT" "SOURCES;LIBRARIES;LABELS")
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 120)
  endif()
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} quern_static PkgConfig::CMOCKA
                                        PkgConfig::LIBUV)
  if(NOT arg_PER_BACKEND)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT ${arg_TIMEOUT} LABELS "${arg_LABELS}")
    return()
  endif()
  foreach(backend IN LISTS QUERN_BACKENDS)
    set(labels ${arg_LABELS} ${backend})
    add_test(NAME ${name}.${backend} COMMAND ${name})
    set_tests_properties(${name}.${backend} PROPERTIES TIMEOUT ${arg_TIMEOUT} LABELS "${labels}"
                                                       ENVIRONMENT QUERN_BACKEND=${backend})
  endforeach()
endfunction()

# quern_add_suite(NAME SOURCES file... [arguments of quern_add_test])
#
# Like quern_add_test(PER_BACKEND), for sources written against support/harness.h. Its main() is
# generated from their TEST() lines, so that no test can be left out of the list.
function(quern_add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TIMEOUT" "SOURCES;LIBRARIES;LABELS")
  set(declarations "")
  set(entries "")
  foreach(source IN LISTS arg_SOURCES)
    file(STRINGS ${source} lines REGEX "^TEST\\(")
    foreach(line IN LISTS lines)
      if(NOT line MATCHES "^TEST\\(([a-z0-9_]+)\\)")
        message(FATAL_ERROR "${source}: a test's name must be on its TEST( line: ${line}")
      endif()
      string(APPEND declarations "void ${CMAKE_MATCH_1}(void **state);\n")
      string(APPEND entries "        cmocka_unit_test_teardown(${CMAKE_MATCH_1}, harness_end),\n")
    endforeach()
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${arg_SOURCES})
  set(main ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/support/tests.c.in ${main} @ONLY)
  quern_add_test(${name} PER_BACKEND SOURCES ${arg_SOURCES} ${main} LABELS ${arg_LABELS}
                 LIBRARIES quern_test_support ${arg_LIBRARIES} TIMEOUT ${arg_TIMEOUT})
endfunction()

add_subdirectory(support)
add_subdirectory(contract)
if(UNIX)
  add_subdirectory(posix)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_subdirectory(linux)
endif()
add_subdirectory(unit)
if(QUERN_BUILD_PROGRAMS)
  add_subdirectory(programs)
endif()
