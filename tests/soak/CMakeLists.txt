# scripts/soak makes the long run. One second shows that the program still works.
add_executable(soak client.c fibers.c main.c proxy.c server.c)
target_link_libraries(soak PRIVATE $<TARGET_NAME_IF_EXISTS:quern_tls_peer> quern_test_support)
target_include_directories(soak PRIVATE ../tls)
target_compile_definitions(soak PRIVATE WITH_TLS=$<TARGET_EXISTS:quern_tls_peer>)
if(epoll IN_LIST QUERN_BACKENDS)
  add_test(NAME soak_smoke COMMAND soak epoll 1)
  set_tests_properties(soak_smoke PROPERTIES TIMEOUT 120 LABELS harness)
endif()
