/* The independent end of a TLS connection: bare OpenSSL over a blocking socket. */
#ifndef QUERN_TESTS_TLS_PEER_H
#define QUERN_TESTS_TLS_PEER_H

#include "certificates.h"
#include "connection.h"

/* OpenSSL works on memory, so one thread can wait to send while another waits to receive. */
struct tls_peer {
    SSL *ssl;
    uv_mutex_t lock;
    bool was_truncated; /* The last receive gave 0 for an end without close_notify. */
};

/* Gives the peer an SSL, of a server with localhost_certificate() or of a client that checks
 * nothing. */
SSL *new_tls_peer(struct connection *connection, bool is_server);
/* Whether the peer's handshake succeeds. */
bool peer_shakes_hands(struct connection *connection);
/* Takes up to @p size bytes that the peer's SSL has written, which it will then not send. */
size_t take_ciphertext(struct connection *connection, void *data, size_t size);
/* Sends the rest. Returns whether that worked. */
bool send_ciphertext(struct connection *connection);

/* Contexts that the harness destroys. Unless @p config says otherwise, the server has
 * localhost_certificate(), and the client trusts test_authority(). */
quern_tls_context *new_server_context(quern_tls_config config);
quern_tls_context *new_client_context(quern_tls_config config);

/* Makes the connection's stream a TLS server, for a peer that has an SSL. */
void serve_tls_peer(struct connection *connection, quern_tls_context *context);

#endif
