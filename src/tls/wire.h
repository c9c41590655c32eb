/* The ciphertext of one connection: a BIO over the `try` calls of the lower stream.
 *
 * It never refuses a write, so OpenSSL is never left in the middle of a record that must be retried
 * with the same bytes. What the lower stream does not take is kept, in a buffer that exists only
 * while it holds something. Callers bound that by not calling OpenSSL while much is kept. */
#ifndef TLS_WIRE_H
#define TLS_WIRE_H

#include <openssl/ssl.h>
#include <quern/runtime.h>

struct wire {
    quern_handle *lower;
    const quern_allocator *allocator;
    char *output; /* The bytes from `first` to `end` are kept. */
    size_t first, end, capacity;
    int error;           /* Why a read or a write of the BIO failed. */
    unsigned reads_left; /* With none, the BIO says that it has no input yet. */
    bool writes_through; /* The next write is the last, so it need not be gathered. */
    bool has_input;      /* Some has come, and began as TLS does. */
};

/* Gives `ssl` a BIO over `wire`. Returns false when memory has run out. */
bool wire_attach(struct wire *wire, SSL *ssl);

static inline size_t wire_kept(const struct wire *wire) {
    return wire->end - wire->first;
}

/* Makes room to keep `size` more bytes. Returns false when memory has run out. */
bool wire_reserve(struct wire *wire, size_t size);

/* Sends what is kept. Returns 0, QUERN_EAGAIN, or an error, after which nothing is kept. */
int wire_flush(struct wire *wire);
void wire_drop_output(struct wire *wire);

/* Discards input that has arrived, up to a limit, since closing a socket that has any resets the
 * connection and loses what is still to be sent. */
void wire_discard_input(struct wire *wire);

/* The status for a call on `ssl` that has just failed with `result`: QUERN_EAGAIN if it needs
 * input, 0 if the peer has closed TLS, or an error. */
int wire_status(const struct wire *wire, const SSL *ssl, int result);

#endif
