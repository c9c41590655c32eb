# The conformance suite is plain Win32. On Windows, quern::iocp is only the system's libraries.
add_library(iocp_test_support STATIC harness.c sockets.c)
target_include_directories(iocp_test_support PUBLIC .)
target_link_libraries(iocp_test_support PUBLIC quern::iocp PkgConfig::CMOCKA)
if(NOT MSVC)
  # Callbacks have the parameters that Win32 gives them.
  target_compile_options(iocp_test_support PUBLIC -Wno-unused-parameter)
endif()

quern_add_suite(iocp_tests HARNESS iocp_test_support LABELS iocp TIMEOUT 300 SOURCES
                port_test.c port_threads_test.c issuing_test.c stream_test.c accept_test.c
                extension_test.c file_test.c winsock_test.c handle_test.c thread_test.c lock_test.c
                system_test.c)
