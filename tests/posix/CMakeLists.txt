quern_add_suite(posix_tests LABELS os SOURCES
  file_test.c services_test.c sigpipe_test.c standard_test.c descriptor_test.c fork_test.c signal_test.c)
quern_add_suite(local_name_tests LABELS os SOURCES local_name_test.c passing_test.c)
string(COMPARE NOTEQUAL "${QUERN_SANITIZE}${CMAKE_CROSSCOMPILING_EMULATOR}" "" instrumented)
target_compile_definitions(posix_tests PRIVATE INSTRUMENTED=${instrumented})
quern_add_suite(posix_process_tests LABELS os SOURCES process_test.c)
if(QUERN_LARGE_TESTS)
  quern_add_suite(large_tests LABELS os TIMEOUT 300 SOURCES large_test.c)
endif()
quern_add_suite(signal_watch_tests LABELS os SOURCES signal_watch_test.c)
target_compile_definitions(signal_watch_tests PRIVATE
  "DEFERS_SIGNALS=$<IN_LIST:thread,${sanitizers}>")
