quern_add_suite(curl_tests LABELS curl TIMEOUT 300 LIBRARIES quern::curl SOURCES curl_test.c)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  quern_add_suite(curl_lookup_tests LABELS curl LIBRARIES quern::curl ${CMAKE_DL_LIBS}
                  SOURCES lookup_test.c)
endif()
