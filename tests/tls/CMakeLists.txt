add_library(quern_tls_support STATIC certificates.c)
target_link_libraries(quern_tls_support PUBLIC quern::tls PkgConfig::QUERN_OPENSSL)
add_library(quern_tls_peer OBJECT ends.c peer.c)
target_link_libraries(quern_tls_peer PUBLIC quern_tls_support quern_test_support)

quern_add_suite(tls_tests LABELS tls TIMEOUT 300 LIBRARIES quern_tls_peer SOURCES
  handshake_test.c record_test.c server_test.c)
# These use no backend, or any one.
set(all_backends ${QUERN_BACKENDS})
list(GET all_backends 0 QUERN_BACKENDS)
quern_add_suite(tls_context_tests LABELS tls TIMEOUT 300 LIBRARIES quern_tls_peer SOURCES
  context_test.c pem_test.c)
quern_add_suite(tls_memory_tests LABELS tls LIBRARIES quern_tls_peer SOURCES memory_test.c)
set(QUERN_BACKENDS ${all_backends})

quern_add_test(sim_tls SOURCES sim_test.c LIBRARIES quern_tls_support quern_sim_support
               LABELS sim tls)
