/* Quern at both ends of a TLS connection. */
#ifndef QUERN_TESTS_TLS_ENDS_H
#define QUERN_TESTS_TLS_ENDS_H

#include "peer.h"

/* A stream is NULL if its handshake failed. */
struct ends {
    quern_handle *client, *server;
    int client_status, server_status;
};

/* Shakes hands over a pair of streams in memory. */
struct ends shake_hands(quern_tls_context *client, const char *name, quern_tls_context *server);
/* Asserts that both handshakes succeeded, and that bytes pass both ways. */
struct ends check_ends(struct ends ends);

#define assert_handshakes(both, client, server)                                                    \
    do {                                                                                           \
        struct ends results = both;                                                                \
        assert_status(results.client_status, client);                                              \
        assert_status(results.server_status, server);                                              \
    } while (0)

/* A certificate from test_authority(). */
const struct certificate *certificate_for(const char *subject, const char *names);
/* The config of a context that has just this certificate. */
quern_tls_config config_with(const struct certificate *certificate);
/* Writes a new file, and returns its path. */
const char *save_bytes(const char *name, const void *data, size_t size);
/* A `configure` function. */
int limit_to_tls12(struct ssl_ctx_st *native, void *context);

#endif
