quern_add_suite(posix_tests LABELS os SOURCES descriptor_test.c fork_test.c signal_test.c)
string(COMPARE NOTEQUAL "${QUERN_SANITIZE}${CMAKE_CROSSCOMPILING_EMULATOR}" "" instrumented)
target_compile_definitions(posix_tests PRIVATE INSTRUMENTED=${instrumented})
