# scripts/soak makes the long run. One second shows that the program still works.
add_executable(soak client.c main.c proxy.c server.c)
target_link_libraries(soak PRIVATE quern_test_support)
if(epoll IN_LIST QUERN_BACKENDS)
  add_test(NAME soak_smoke COMMAND soak epoll 1)
  set_tests_properties(soak_smoke PROPERTIES TIMEOUT 120 LABELS harness)
endif()
