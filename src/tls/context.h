/* A context is a pointer to its current settings, which an update replaces. Settings belong to
 * their SSL_CTX, whose reference count keeps them for the handshakes and streams that use them. */
#ifndef TLS_CONTEXT_H
#define TLS_CONTEXT_H

#include <openssl/ssl.h>
#include <quern/tls.h>
#include <stdatomic.h>

struct tls_identity {
    X509 *certificate;
    EVP_PKEY *key;
    STACK_OF(X509) * chain;
};

struct tls_settings {
    SSL_CTX *native;
    uint64_t handshake_timeout_ns;
    struct tls_identity *identities;
    size_t identity_count;
    unsigned char *protocols; /* As ALPN sends them. */
    unsigned protocols_size;
    atomic_bool needs_system_trust;

    /* Written under the lock. */
    CRYPTO_RWLOCK *lock;
    bool trusts_nobody;
    struct tls_sessions *sessions; /* A client's. */
};

struct quern_tls_context {
    quern_stream_layer layer;
    bool is_server;
    CRYPTO_RWLOCK *lock;
    struct tls_settings *settings; /* Guarded by the lock. */
};

/* The current settings, for the caller to release. */
struct tls_settings *tls_settings_acquire(quern_tls_context *context);
void tls_settings_release(struct tls_settings *settings);
struct tls_settings *tls_settings_of(const SSL *ssl);

/* The client context that NULL stands for. It may block, unless `create` is false; it then gives
 * NULL if there is none yet. */
quern_tls_context *tls_default_context(bool create);

/* Loads the system's trusted certificates, unless that has been done. It blocks. */
void tls_settings_load_trust(struct tls_settings *settings);

/* layer.c: quern_stream_layer::start of a context's layer. */
int tls_layer_start(quern_op *op, quern_handle *stream, const quern_stream_layer *layer,
                    quern_op_fn *done);

/* system_posix.c or system_win32.c. Returns whether the system has any trusted certificates. */
bool tls_load_system_trust(SSL_CTX *native);

/* certificates.c. They return a status, and explain a failure in `config`. */
int tls_load_identities(struct tls_settings *settings, const quern_tls_config *config);
int tls_load_authorities(SSL_CTX *native, const quern_tls_config *config, bool is_server);
void tls_free_identities(struct tls_settings *settings);

#endif
