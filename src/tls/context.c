#include "tls/context.h"

#include "tls/error.h"
#include "tls/sessions.h"

#include <quern/status.h>
#include <string.h>

#define DEFAULT_HANDSHAKE_TIMEOUT_NS (10 * QUERN_SECOND)

static CRYPTO_ONCE index_once = CRYPTO_ONCE_STATIC_INIT;
static int settings_index;

/* OpenSSL calls this as it frees any SSL_CTX. */
static void free_settings(void *native, void *pointer, CRYPTO_EX_DATA *data, int index, long number,
                          void *argument) {
    (void)native, (void)data, (void)index, (void)number, (void)argument;
    struct tls_settings *settings = pointer;
    if (!settings)
        return;
    tls_free_identities(settings);
    tls_sessions_free(settings->sessions);
    CRYPTO_THREAD_lock_free(settings->lock);
    OPENSSL_free(settings->protocols);
    OPENSSL_free(settings);
}

static void create_index(void) {
    settings_index = SSL_CTX_get_ex_new_index(0, NULL, NULL, NULL, free_settings);
}

struct tls_settings *tls_settings_of(const SSL *ssl) {
    return SSL_CTX_get_ex_data(SSL_get_SSL_CTX(ssl), settings_index);
}

static struct tls_settings *new_settings(bool is_server) {
    SSL_CTX *native = SSL_CTX_new(is_server ? TLS_server_method() : TLS_client_method());
    struct tls_settings *settings = OPENSSL_zalloc(sizeof *settings);
    if (!native || !settings || !CRYPTO_THREAD_run_once(&index_once, create_index) ||
        settings_index < 0 || !SSL_CTX_set_ex_data(native, settings_index, settings)) {
        OPENSSL_free(settings);
        SSL_CTX_free(native);
        return NULL;
    }
    settings->native = native;
    settings->lock = CRYPTO_THREAD_lock_new();
    if (settings->lock && (is_server || tls_sessions_enable(settings)))
        return settings;
    SSL_CTX_free(native);
    return NULL;
}

/* A system's configuration may ask for a later version or a higher level, and then stands. */
static bool set_defaults(SSL_CTX *native) {
    SSL_CTX_set_options(native, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION |
                                    SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
    SSL_CTX_set_mode(native, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_read_ahead(native, 1);
    if (SSL_CTX_get_security_level(native) < 2)
        SSL_CTX_set_security_level(native, 2);
    /* Any trusted certificate ends a chain, whether or not it is a root. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(native), X509_V_FLAG_PARTIAL_CHAIN);
    /* Before 3.5 the default groups include finite fields that take up to 100 ms a handshake. From
     * then on they include post-quantum ones, which this list would lose. */
    if (OpenSSL_version_num() < 0x30500000 &&
        !SSL_CTX_set1_groups_list(native, "X25519:P-256:P-384:P-521"))
        return false;
    return (SSL_CTX_get_min_proto_version(native) >= TLS1_2_VERSION ||
            SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION)) &&
           SSL_CTX_set_cipher_list(native, "ECDHE+AES128+AESGCM:ECDHE+AESGCM:ECDHE+CHACHA20") &&
           SSL_CTX_set_ciphersuites(native, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:"
                                            "TLS_CHACHA20_POLY1305_SHA256");
}

static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *chosen_size,
                           const unsigned char *offered, unsigned offered_size, void *context) {
    (void)ssl;
    const struct tls_settings *settings = context;
    int result = SSL_select_next_proto((unsigned char **)chosen, chosen_size, settings->protocols,
                                       settings->protocols_size, offered, offered_size);
    return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static int set_protocols(struct tls_settings *settings, const char *list, bool is_server) {
    unsigned char *next = settings->protocols = OPENSSL_malloc(strlen(list) + 1);
    if (!next)
        return QUERN_ENOMEM;
    do {
        list += strspn(list, " ");
        size_t size = strcspn(list, ", ");
        if (size == 0 || size > UINT8_MAX)
            return QUERN_EINVAL;
        *next++ = (unsigned char)size;
        memcpy(next, list, size);
        next += size;
        list += size + strspn(list + size, " ");
    } while (*list++ == ',');
    if (list[-1] != '\0' || next - settings->protocols > UINT16_MAX)
        return QUERN_EINVAL;
    settings->protocols_size = (unsigned)(next - settings->protocols);
    if (is_server)
        SSL_CTX_set_alpn_select_cb(settings->native, choose_protocol, settings);
    else if (SSL_CTX_set_alpn_protos(settings->native, settings->protocols,
                                     settings->protocols_size) != 0)
        return QUERN_ENOMEM;
    return 0;
}

/* A session remembers only a name that the server has acknowledged. */
static int acknowledge_name(SSL *ssl, int *alert, void *context) {
    (void)ssl, (void)alert, (void)context;
    return SSL_TLSEXT_ERR_OK;
}

/* Sessions are resumed from tickets alone, so a server keeps nothing for them. Those of TLS 1.3
 * are left to the stream's first send. */
static void set_up_server(SSL_CTX *native, const quern_tls_config *config) {
    static const unsigned char session_context[] = "quern";
    SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_session_id_context(native, session_context, sizeof session_context);
    SSL_CTX_set_num_tickets(native, 0);
    SSL_CTX_set_tlsext_servername_callback(native, acknowledge_name);
    int insists = config->client_certificate_optional ? 0 : SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
    if (config->ca_file || config->ca_pem)
        SSL_CTX_set_verify(native, SSL_VERIFY_PEER | insists, NULL);
}

static void set_up_client(struct tls_settings *settings, const quern_tls_config *config) {
    if (config->insecure_skip_verification)
        return;
    SSL_CTX_set_verify(settings->native, SSL_VERIFY_PEER, NULL);
    atomic_init(&settings->needs_system_trust, !config->ca_file && !config->ca_pem);
}

/* NULL if nothing is. */
static const char *what_is_wrong(const quern_tls_config *config, bool is_server) {
    static const quern_tls_config zero;
    bool has_authorities = config->ca_file || config->ca_pem;
    if (memcmp(config->reserved, zero.reserved, sizeof zero.reserved) != 0)
        return "reserved must be zero";
    if (!config->certificates != (config->certificate_count == 0))
        return "certificates and certificate_count go together";
    if (is_server && config->certificate_count == 0)
        return "a server needs a certificate";
    if (!is_server && config->certificate_count > 1)
        return "a client has at most one certificate";
    if (config->ca_file && config->ca_pem)
        return "ca_file and ca_pem are both set";
    if (config->client_certificate_optional && (!is_server || !has_authorities))
        return "client_certificate_optional is for a server with a ca_file";
    if (config->insecure_skip_verification && (is_server || has_authorities))
        return "insecure_skip_verification is for a client without a ca_file";
    return NULL;
}

static int configure(struct tls_settings *settings, const quern_tls_config *config,
                     bool is_server) {
    settings->handshake_timeout_ns = config->handshake_timeout_ns != 0
                                         ? config->handshake_timeout_ns
                                         : DEFAULT_HANDSHAKE_TIMEOUT_NS;
    if (!set_defaults(settings->native))
        return tls_explain(config, QUERN_ETLS, "OpenSSL", "it refuses the default settings");
    if (is_server)
        set_up_server(settings->native, config);
    else
        set_up_client(settings, config);
    int status = config->protocols ? set_protocols(settings, config->protocols, is_server) : 0;
    if (status < 0)
        return tls_explain(config, status, "protocols",
                           status == QUERN_EINVAL ? "names have 1 to 255 bytes, between commas"
                                                  : quern_strerror(status));
    status = tls_load_identities(settings, config);
    if (status == 0 && (config->ca_file || config->ca_pem))
        status = tls_load_authorities(settings->native, config, is_server);
    if (status < 0 || !config->configure)
        return status;
    status = config->configure(settings->native, config->context);
    return status < 0 ? tls_explain(config, status, "configure", quern_strerror(status)) : 0;
}

int quern_tls_context_update(quern_tls_context *context, const quern_tls_config *config) {
    static const quern_tls_config defaults;
    if (!config)
        config = &defaults;
    ERR_clear_error();
    const char *problem = context ? what_is_wrong(config, context->is_server) : "no context";
    if (problem)
        return tls_explain(config, QUERN_EINVAL, "quern_tls_config", problem);
    struct tls_settings *settings = new_settings(context->is_server);
    if (!settings)
        return tls_explain(config, QUERN_ETLS, "OpenSSL", "it cannot make a context");
    int status = configure(settings, config, context->is_server);
    if (status == 0) {
        (void)!CRYPTO_THREAD_write_lock(context->lock);
        struct tls_settings *before = context->settings;
        context->settings = settings;
        CRYPTO_THREAD_unlock(context->lock);
        settings = before;
    }
    tls_settings_release(settings);
    return status;
}

static int create(const quern_tls_config *config, bool is_server, quern_tls_context **context) {
    if (!context)
        return quern_tls_context_update(NULL, config);
    quern_tls_context *created = OPENSSL_zalloc(sizeof *created);
    if (!created)
        return QUERN_ENOMEM;
    created->layer.start = tls_layer_start;
    created->is_server = is_server;
    created->lock = CRYPTO_THREAD_lock_new();
    int status = created->lock ? quern_tls_context_update(created, config) : QUERN_ENOMEM;
    if (status == 0)
        *context = created;
    else
        quern_tls_context_destroy(created);
    return status;
}

int quern_tls_server_create(const quern_tls_config *config, quern_tls_context **context) {
    return create(config, true, context);
}

int quern_tls_client_create(const quern_tls_config *config, quern_tls_context **context) {
    return create(config, false, context);
}

void quern_tls_context_destroy(quern_tls_context *context) {
    if (!context)
        return;
    tls_settings_release(context->settings);
    CRYPTO_THREAD_lock_free(context->lock);
    OPENSSL_free(context);
}

struct tls_settings *tls_settings_acquire(quern_tls_context *context) {
    (void)!CRYPTO_THREAD_read_lock(context->lock);
    struct tls_settings *settings = context->settings;
    SSL_CTX_up_ref(settings->native);
    CRYPTO_THREAD_unlock(context->lock);
    return settings;
}

void tls_settings_release(struct tls_settings *settings) {
    if (settings)
        SSL_CTX_free(settings->native);
}

quern_tls_context *tls_default_context(bool create) {
    static _Atomic(quern_tls_context *) shared;
    quern_tls_context *context = atomic_load(&shared), *created = NULL;
    if (context || !create || quern_tls_client_create(NULL, &created) < 0)
        return context;
    if (atomic_compare_exchange_strong(&shared, &context, created))
        return created;
    quern_tls_context_destroy(created);
    return context;
}

void tls_settings_load_trust(struct tls_settings *settings) {
    (void)!CRYPTO_THREAD_write_lock(settings->lock);
    if (atomic_load(&settings->needs_system_trust)) {
        settings->trusts_nobody = !tls_load_system_trust(settings->native);
        ERR_clear_error();
        atomic_store(&settings->needs_system_trust, false);
    }
    CRYPTO_THREAD_unlock(settings->lock);
}
