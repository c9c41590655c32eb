quern_add_suite(runs_tests SOURCES cursor_test.c fetch_test.c hint_test.c property_test.c LABELS runs)
