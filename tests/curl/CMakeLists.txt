quern_add_suite(curl_tests LABELS curl TIMEOUT 300 LIBRARIES quern::curl SOURCES curl_test.c)
