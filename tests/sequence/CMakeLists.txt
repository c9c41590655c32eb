quern_add_suite(sequence_tests LABELS harness SOURCES model.c sequence_test.c)
