# The conformance suite is plain Win32. On Windows, quern::iocp is only the system's libraries.
add_library(iocp_test_support STATIC harness.c sockets.c)
target_include_directories(iocp_test_support PUBLIC .)
target_link_libraries(iocp_test_support PUBLIC quern::iocp PkgConfig::CMOCKA)
if(WIN32)
  target_link_libraries(iocp_test_support PUBLIC winmm bcrypt shlwapi psapi synchronization)
endif()
if(MSVC)
  # The suite covers deprecated calls too, since programs still make them.
  target_compile_options(iocp_test_support PUBLIC /wd4996)
else()
  # Callbacks have the parameters that Win32 gives them.
  target_compile_options(iocp_test_support PUBLIC -Wno-unused-parameter)
endif()

quern_add_suite(iocp_tests HARNESS iocp_test_support LABELS compat TIMEOUT 300 SOURCES
                port_test.c port_threads_test.c issuing_test.c stream_test.c accept_test.c
                extension_test.c file_test.c winsock_test.c handle_test.c thread_test.c lock_test.c
                system_test.c socket_rules_test.c pipe_test.c address_text_test.c probing_test.c
                pool_test.c timer_test.c named_test.c process_test.c path_test.c ini_test.c
                machine_test.c)
set_property(SOURCE machine_test.c APPEND PROPERTY COMPILE_DEFINITIONS
             "EMULATED=$<BOOL:${CMAKE_CROSSCOMPILING_EMULATOR}>")
if(NOT WIN32)
  quern_add_suite(iocp_layer_tests HARNESS iocp_test_support LABELS compat TIMEOUT 300
                  SOURCES layer_test.c migration_test.c layer_process_test.c layer_system_test.c
                  layer_pool_test.c layer_socket_test.c registered_test.c spawn_test.c
                  wide_test.c)
endif()
# A suite runs once for each of QUERN_BACKENDS.
function(add_iocp_solaris_suite)
  set(QUERN_BACKENDS solaris)
  quern_add_suite(iocp_solaris_tests HARNESS iocp_test_support LABELS compat TIMEOUT 300
                  LIBRARIES quern_solaris_model SOURCES solaris_test.c)
endfunction()
if(QUERN_SOLARIS_MODEL AND solaris IN_LIST QUERN_BACKENDS)
  add_iocp_solaris_suite()
endif()
# A million handles take ThreadSanitizer too much time and memory.
if(NOT WIN32 AND NOT QUERN_SANITIZE MATCHES thread)
  quern_add_suite(iocp_limit_tests HARNESS iocp_test_support LABELS compat TIMEOUT 300
                  SOURCES handle_limit_test.c)
endif()

if(NOT QUERN_BUILD_PROGRAMS)
  return()
endif()
find_package(Python3 3.8 REQUIRED COMPONENTS Interpreter)

# Takes the arguments of add_program_test().
function(add_iocp_program_test name class)
  add_program_test(${ARGV})
  string(JOIN . test programs ${name} ${ARGN})
  set_property(TEST ${test} APPEND PROPERTY LABELS compat)
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT
               PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/programs ${environment_of_builds})
  # The layer's threads last as long as the process, and ThreadSanitizer would give them a second.
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT TSAN_OPTIONS=atexit_sleep_ms=0)
endfunction()

add_executable(console_program console_program.c)
target_link_libraries(console_program PRIVATE quern::iocp)
keep_early_signals(console_program)
if(NOT WIN32)
  add_executable(pipe_program pipe_program.c)
  target_link_libraries(pipe_program PRIVATE quern::iocp)
  add_iocp_program_test(iocp_pipes test_pipes.Pipes)
endif()
add_iocp_program_test(iocp_console test_programs.Console)
foreach(backend IN LISTS QUERN_BACKENDS)
  add_iocp_program_test(iocp_server test_programs.Server ${backend})
endforeach()

# These run the compilers, and then what they built. A sanitizer would add nothing but time.
if(WIN32 OR CMAKE_CROSSCOMPILING OR QUERN_SANITIZE)
  return()
endif()
find_program(IOCP_CXX_COMPILER NAMES c++ g++ clang++)
set(environment_of_builds
    QUERN_TEST_CC=${CMAKE_C_COMPILER} QUERN_TEST_CXX=${IOCP_CXX_COMPILER} QUERN_TEST_NM=${CMAKE_NM}
    QUERN_TEST_PKG_CONFIG=${PKG_CONFIG_EXECUTABLE} QUERN_TEST_PC=${PROJECT_BINARY_DIR}/quern-iocp.pc
    QUERN_TEST_LIBRARY=$<TARGET_FILE:quern::iocp>)
add_iocp_program_test(iocp_from_c test_building.FromC)
if(IOCP_CXX_COMPILER)
  add_iocp_program_test(iocp_from_cxx test_building.FromCxx)
else()
  message(STATUS "Skipping the Win32 layer's C++ tests: they need a C++ compiler")
endif()
