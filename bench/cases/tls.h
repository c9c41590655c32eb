/* What the TLS cases share. Every server has one core, the same certificate, and TLS 1.3 with
 * X25519 and AES-128-GCM, which is all that the clients offer. */
#ifndef BENCH_TLS_H
#define BENCH_TLS_H

#include "echo_load.h"

#include <openssl/ssl.h>

QUERN_BEGIN_DECLS

enum {
    TLS_RECORD_SIZE = 16384,
    TLS_PIPELINE_DEPTH = 16
};

/* A variant's `plan`. */
typedef struct tls_plan {
    size_t connections;
    size_t size;    /* Of what a client sends at once. */
    bool pipelined; /* Quern answers each 64 bytes with a send; the peers answer all with one. */
} tls_plan;

/* Makes the key and the certificate, of RSA 2048 or else P-256, and starts a server. */
bench_server tls_server_start(bench_serve_fn *serve, const bench_trial *trial, bool rsa);

/* That key and certificate, in PEM. */
const char *tls_pem(void);

/* Echo servers. */
bench_serve_fn tls_serve_quern, tls_serve_bare, tls_serve_asio;

/* A client on a new blocking connection, whose handshake has not begun. It verifies nothing, and
 * resumes no session. */
SSL *tls_client_create(const bench_server *server);

/* The same, after its handshake and one round trip, and no longer blocking. */
SSL *tls_client_open(const bench_server *server);

void tls_stop_blocking(SSL *client);

/* Sends the nth message, of at most one record. */
void tls_send(SSL *client, uint32_t sequence, size_t size);

/* Reads and checks what has come of its echo. Returns whether `*received` has reached `size`. */
bool tls_receive(SSL *client, uint32_t sequence, size_t size, size_t *received);

QUERN_END_DECLS

#endif
