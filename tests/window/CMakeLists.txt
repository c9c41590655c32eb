quern_add_suite(window_tests LABELS prefetch SOURCES
  mock.c property_test.c shutdown_test.c source_test.c take_test.c window_test.c)
