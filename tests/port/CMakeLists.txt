# quern-port. Its readers and its translation are tested as Python, and the command as installed.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

function(add_port_test name)
  add_test(NAME port.${name} COMMAND ${Python3_EXECUTABLE} -B -m unittest -v ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set(environment PYTHONPATH=${PROJECT_SOURCE_DIR}/tools/port QUERN_TEST_CMAKE=${CMAKE_COMMAND}
                  QUERN_TEST_BUILD=${PROJECT_BINARY_DIR})
  set_tests_properties(port.${name} PROPERTIES LABELS "compat;programs" TIMEOUT 600
                       ENVIRONMENT "${environment}")
endfunction()

add_port_test(projects test_projects)
add_port_test(translation test_translation)
add_port_test(fuzz test_fuzz)
# These compile programs, so they run in the main build only.
if(QUERN_INSTALL AND io_uring IN_LIST QUERN_BACKENDS AND NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  add_port_test(command test_command)
  add_port_test(dialect test_dialect)
endif()
