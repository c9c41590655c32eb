# Each test runs on the pool, and again on an executor that moves a fiber to another thread at every
# step.
quern_add_suite(fiber_tests LABELS contract LIBRARIES quern_private
  ENVIRONMENTS QUERN_TEST_FIBERS=pool QUERN_TEST_FIBERS=migrating
  SOURCES fibers.c migrating.c await_test.c compute_test.c fiber_test.c race_test.c scope_test.c
          dump_test.c event_test.c server_test.c tree_property_test.c)
