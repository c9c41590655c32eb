#include "tls/wire.h"

#include "tls/error.h"

#include <quern/status.h>
#include <quern/stream.h>
#include <string.h>

enum {
    MOST_DISCARDS = 16
};

void wire_drop_output(struct wire *wire) {
    if (wire->output)
        wire->allocator->release(wire->allocator->context, wire->output);
    wire->output = NULL;
    wire->first = wire->end = wire->capacity = 0;
}

bool wire_reserve(struct wire *wire, size_t size) {
    if (size <= wire->capacity - wire->end)
        return true;
    size_t kept = wire_kept(wire), capacity = 2 * kept + size;
    char *output = wire->allocator->allocate(wire->allocator->context, capacity);
    if (!output)
        return false;
    if (kept != 0)
        memcpy(output, wire->output + wire->first, kept);
    wire_drop_output(wire);
    wire->output = output;
    wire->end = kept;
    wire->capacity = capacity;
    return true;
}

int wire_flush(struct wire *wire) {
    int status = 0;
    for (size_t sent = 0; status == 0 && wire_kept(wire) != 0; wire->first += sent)
        status = quern_try_send(wire->lower, wire->output + wire->first, wire_kept(wire), &sent);
    if (status != QUERN_EAGAIN)
        wire_drop_output(wire);
    return status;
}

void wire_discard_input(struct wire *wire) {
    char sink[4096];
    size_t size = 1;
    for (int i = 0; i < MOST_DISCARDS && size != 0; i++)
        if (quern_try_receive(wire->lower, sink, sizeof sink, &size) < 0)
            return;
}

/* If the lower stream fails here, the bytes are kept, and the flush meets the same error. */
static int write_bytes(BIO *bio, const char *data, size_t size, size_t *written) {
    struct wire *wire = BIO_get_data(bio);
    size_t sent = 0;
    if (wire->writes_through && wire_kept(wire) == 0)
        quern_try_send(wire->lower, data, size, &sent);
    if (sent != size) {
        if (!wire_reserve(wire, size - sent)) {
            wire->error = QUERN_ENOMEM;
            return 0;
        }
        memcpy(wire->output + wire->end, data + sent, size - sent);
        wire->end += size - sent;
    }
    *written = size;
    return 1;
}

static int read_bytes(BIO *bio, char *data, size_t size, size_t *received) {
    struct wire *wire = BIO_get_data(bio);
    int status = QUERN_EAGAIN;
    if (wire->reads_left != 0) {
        wire->reads_left--;
        status = quern_try_receive(wire->lower, data, size, received);
    }
    if (status == QUERN_EAGAIN) {
        BIO_set_retry_read(bio);
        return 0;
    }
    BIO_clear_retry_flags(bio);
    if (status == 0 && *received == 0)
        status = QUERN_ETRUNCATED;
    else if (status == 0 && !wire->has_input && *data != SSL3_RT_HANDSHAKE &&
             *data != SSL3_RT_ALERT)
        status = QUERN_ENOTTLS;
    wire->has_input = true;
    wire->error = status;
    return status == 0;
}

static long control(BIO *bio, int command, long number, void *pointer) {
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static CRYPTO_ONCE method_once = CRYPTO_ONCE_STATIC_INIT;
static BIO_METHOD *method;

static void create_method(void) {
    method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "quern");
    if (method) {
        BIO_meth_set_write_ex(method, write_bytes);
        BIO_meth_set_read_ex(method, read_bytes);
        BIO_meth_set_ctrl(method, control);
    }
}

bool wire_attach(struct wire *wire, SSL *ssl) {
    BIO *bio =
        CRYPTO_THREAD_run_once(&method_once, create_method) && method ? BIO_new(method) : NULL;
    if (!bio)
        return false;
    BIO_set_data(bio, wire);
    BIO_set_init(bio, 1);
    SSL_set_bio(ssl, bio, bio);
    return true;
}

int wire_status(const struct wire *wire, const SSL *ssl, int result) {
    if (wire->error < 0) {
        tls_clear_errors();
        return wire->error;
    }
    switch (SSL_get_error(ssl, result)) {
    case SSL_ERROR_WANT_READ:
        return QUERN_EAGAIN;
    case SSL_ERROR_ZERO_RETURN:
        return 0;
    default:
        return tls_take_error(ssl);
    }
}
