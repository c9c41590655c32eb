# Each test runs on the pool, and again on an executor that moves a fiber to another thread at every
# step.
quern_add_suite(fiber_tests LABELS contract LIBRARIES quern_private
  ENVIRONMENTS QUERN_TEST_FIBERS=pool QUERN_TEST_FIBERS=migrating
  SOURCES fibers.c migrating.c await_test.c compute_test.c fiber_test.c race_test.c scope_test.c
          dump_test.c event_test.c server_test.c tree_property_test.c)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  quern_add_suite(fiber_stack_tests LABELS os LIBRARIES quern_private
    SOURCES fibers.c migrating.c locals_test.c stack_test.c)
  string(COMPARE NOTEQUAL "${QUERN_SANITIZE}${CMAKE_CROSSCOMPILING_EMULATOR}" "" instrumented)
  target_compile_definitions(fiber_stack_tests PRIVATE INSTRUMENTED=${instrumented}
    "HAS_STACK_PROBES=$<BOOL:${QUERN_HAS_STACK_PROBES}>" "DEFERS_SIGNALS=$<IN_LIST:thread,${sanitizers}>")
endif()

# A build with a compiler or libraries from another prefix has no C++ compiler to match.
include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER AND NOT CMAKE_CROSSCOMPILING AND NOT CMAKE_FIND_ROOT_PATH)
  enable_language(CXX)
  quern_add_test(fiber_exception_test LABELS contract LIBRARIES quern_private
    SOURCES exception_test.cpp migrating.c)
  set_target_properties(fiber_exception_test PROPERTIES CXX_STANDARD 17)
endif()
