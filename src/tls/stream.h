/* One connection: made for a handshake, and then the context of its transport. */
#ifndef TLS_STREAM_H
#define TLS_STREAM_H

#include "tls/wire.h"

#include <quern/tls.h>

struct tls_stream {
    struct wire wire;
    SSL *ssl;
    quern_handle *handle; /* NULL during the handshake. */
    int failure;          /* After one, OpenSSL must not be called again. */
    bool has_ended;       /* The peer has closed TLS. */
    bool has_sent;
    bool has_received;
    bool is_shut_down;
    bool output_waits; /* For the rest of a handshake message. */
    quern_tls_info info;
    char *info_text;
};

/* NULL when memory has run out. */
struct tls_stream *tls_stream_create(SSL_CTX *native, quern_handle *lower);

/* After the handshake: makes the handle, which owns `stream` and the lower one from then on.
 * Returns a status. */
int tls_stream_open(struct tls_stream *stream);

/* For one that has not been opened. NULL is ignored. */
void tls_stream_free(struct tls_stream *stream);

#endif
