# The tools and examples, run as their users run them.

find_package(Python3 3.8 REQUIRED COMPONENTS Interpreter)

# Runs one class of a driver. A third argument names the backend.
function(add_program_test name class)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "|" emulator)
  list(JOIN QUERN_BACKENDS "|" backends)
  set(environment "QUERN_TEST_BIN=$<TARGET_FILE_DIR:quern-echo>"
                  "QUERN_TEST_SUFFIX=${CMAKE_EXECUTABLE_SUFFIX}"
                  "QUERN_TEST_EMULATOR=${emulator}" "QUERN_TEST_BACKENDS=${backends}")
  set(test programs.${name})
  if(ARGC GREATER 2)
    string(APPEND test .${ARGV2})
    list(APPEND environment QUERN_BACKEND=${ARGV2})
  endif()
  add_test(NAME ${test} COMMAND ${Python3_EXECUTABLE} -B -m unittest -v ${class}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${test} PROPERTIES LABELS programs TIMEOUT 300 ENVIRONMENT "${environment}")
endfunction()

add_program_test(echo_command_line test_echo.CommandLine)
add_program_test(load_command_line test_load.CommandLine)
add_program_test(load_faulty_servers test_load.FaultyServers)
add_program_test(echo_example test_echo.Example)
add_program_test(tutorial test_tutorial)
add_program_test(replica test_replica)
add_program_test(manual test_manual)
add_program_test(bench_report test_bench_report)
add_subdirectory(manual)
# The slowest, so on one backend a preset, and not under Wine, where it takes a minute.
if(NOT WIN32)
  add_program_test(broadcast_crowd test_broadcast.Crowd)
endif()
foreach(backend IN LISTS QUERN_BACKENDS)
  add_program_test(echo test_echo.Tool ${backend})
  add_program_test(load test_load.AgainstEcho ${backend})
  add_program_test(broadcast test_broadcast.Few ${backend})
  add_program_test(proxy test_proxy.Relay ${backend})
  add_program_test(sorted_join test_sorted_join ${backend})
  if(TARGET http_server)
    add_program_test(http_transfers test_http.Transfers ${backend})
  endif()
endforeach()
if(TARGET http_server)
  add_program_test(http_protocol test_http.Protocol)
endif()

quern_add_test(histogram_test SOURCES histogram_test.c LIBRARIES quern_tools_common LABELS programs)

add_executable(observed observed.c)
target_link_libraries(observed PRIVATE quern::quern)
add_program_test(observing test_observing)
foreach(backend IN LISTS QUERN_BACKENDS)
  add_program_test(mixed_server test_mixed_server ${backend})
endforeach()

# Windows allows no colon in a file's name, and a Maildir needs one.
if(NOT WIN32)
  add_program_test(mail_search test_mail_search.Maildir)
endif()
if(HIREDIS_INCLUDE_DIR AND HIREDIS_LIBRARY)
  add_program_test(mail_search_redis test_mail_search.Redis)
endif()
if(CMAKE_BUILD_TYPE MATCHES "^Rel" AND NOT QUERN_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_program_test(mail_search_large test_mail_search.LargeMaildir)
endif()
