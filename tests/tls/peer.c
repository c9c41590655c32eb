#include "peer.h"

#include <openssl/err.h>

size_t take_ciphertext(struct connection *connection, void *data, size_t size) {
    size_t taken = 0;
    uv_mutex_lock(&connection->tls->lock);
    BIO_read_ex(SSL_get_wbio(connection->tls->ssl), data, size, &taken);
    uv_mutex_unlock(&connection->tls->lock);
    return taken;
}

bool send_ciphertext(struct connection *connection) {
    char data[32 * KIB];
    for (size_t size; (size = take_ciphertext(connection, data, sizeof data)) != 0;)
        if (!peer_sockets()->send(connection->peer, data, size))
            return false;
    return true;
}

/* Returns what os_receive() does. */
static long receive_ciphertext(struct connection *connection) {
    char data[16 * KIB];
    long count = peer_sockets()->receive(connection->peer, data, sizeof data);
    uv_mutex_lock(&connection->tls->lock);
    if (count > 0)
        BIO_write(SSL_get_rbio(connection->tls->ssl), data, (int)count);
    uv_mutex_unlock(&connection->tls->lock);
    return count;
}

static bool send_plaintext(struct connection *connection, const void *data, size_t size) {
    for (size_t sent = 0, count; sent < size; sent += count) {
        count = size - sent < 16 * KIB ? size - sent : 16 * KIB;
        uv_mutex_lock(&connection->tls->lock);
        bool is_written =
            SSL_write(connection->tls->ssl, (const char *)data + sent, (int)count) > 0;
        uv_mutex_unlock(&connection->tls->lock);
        if (!is_written || !send_ciphertext(connection))
            return false;
    }
    return true;
}

static long receive_plaintext(struct connection *connection, void *data, size_t size) {
    struct tls_peer *peer = connection->tls;
    for (;;) {
        uv_mutex_lock(&peer->lock);
        ERR_clear_error();
        int count = SSL_read(peer->ssl, data, (int)size), error = SSL_get_error(peer->ssl, count);
        uv_mutex_unlock(&peer->lock);
        if (error != SSL_ERROR_WANT_READ)
            return count > 0 ? count : error == SSL_ERROR_ZERO_RETURN ? 0 : OS_FAILED;
        long received = receive_ciphertext(connection);
        peer->was_truncated = received == 0;
        if (received <= 0)
            return received;
    }
}

static void end_plaintext(struct connection *connection) {
    uv_mutex_lock(&connection->tls->lock);
    SSL_shutdown(connection->tls->ssl);
    uv_mutex_unlock(&connection->tls->lock);
    send_ciphertext(connection);
}

static void free_peer(void *argument) {
    struct tls_peer *peer = argument;
    SSL_free(peer->ssl);
    uv_mutex_destroy(&peer->lock);
}

SSL *new_tls_peer(struct connection *connection, bool is_server) {
    static const struct peer_calls calls = {send_plaintext, receive_plaintext, end_plaintext};
    static SSL_CTX *context;
    if (!context)
        context = SSL_CTX_new(TLS_method());
    struct tls_peer *peer = connection->tls = NEW(struct tls_peer);
    connection->calls = &calls;
    assert_int_equal(uv_mutex_init(&peer->lock), 0);
    defer(free_peer, peer);
    SSL *ssl = peer->ssl = SSL_new(context);
    assert_non_null(ssl);
    SSL_set_bio(ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    (is_server ? SSL_set_accept_state : SSL_set_connect_state)(ssl);
    const struct certificate *own = localhost_certificate();
    assert_true(!is_server || SSL_use_cert_and_key(ssl, own->native, own->key, NULL, 1));
    return ssl;
}

bool peer_shakes_hands(struct connection *connection) {
    SSL *ssl = connection->tls->ssl;
    for (;;) {
        ERR_clear_error();
        int error = SSL_get_error(ssl, SSL_do_handshake(ssl));
        if (!send_ciphertext(connection) || error != SSL_ERROR_WANT_READ)
            return error == SSL_ERROR_NONE;
        if (receive_ciphertext(connection) <= 0)
            return false;
    }
}

static void destroy_context(void *context) {
    quern_tls_context_destroy(context);
}

quern_tls_context *new_server_context(quern_tls_config config) {
    if (!config.certificates) {
        config.certificates = &localhost_certificate()->pem;
        config.certificate_count = 1;
    }
    quern_tls_context *context;
    assert_ok(quern_tls_server_create(&config, &context));
    defer(destroy_context, context);
    return context;
}

quern_tls_context *new_client_context(quern_tls_config config) {
    if (!config.ca_file && !config.ca_pem && !config.insecure_skip_verification)
        config.ca_pem = test_authority()->pem.chain_pem;
    quern_tls_context *context;
    assert_ok(quern_tls_client_create(&config, &context));
    defer(destroy_context, context);
    return context;
}

void serve_tls_peer(struct connection *connection, quern_tls_context *context) {
    struct probe *probe = new_probe();
    quern_runtime *owner = quern_executor_runtime(quern_handle_executor(connection->stream));
    quern_op_set_executor(&probe->op, quern_pool(owner));
    assert_ok(quern_tls_start_server(&probe->op, connection->stream, context, probe_done));
    assert_true(peer_shakes_hands(connection));
    assert_completes(probe, QUERN_OK);
    connection->stream = probe->op.opened;
}

static quern_tls_context *shared_server_context(void) {
    static quern_tls_context *context;
    quern_tls_config config = {.certificates = &localhost_certificate()->pem,
                               .certificate_count = 1,
                               .handshake_timeout_ns = PATIENCE_NS};
    if (!context)
        assert_ok(quern_tls_server_create(&config, &context));
    return context;
}

void secure_connection(struct connection *connection) {
    new_tls_peer(connection, false);
    serve_tls_peer(connection, shared_server_context());
}

void secure_pair(quern_handle **server, quern_handle **client) {
    quern_tls_context *context =
        new_client_context((quern_tls_config){.handshake_timeout_ns = PATIENCE_NS});
    struct probe *accept = new_probe(), *connect = new_probe();
    assert_ok(quern_tls_start_server(&accept->op, *server, shared_server_context(), probe_done));
    assert_ok(quern_tls_start_client(&connect->op, *client, "localhost", context, probe_done));
    assert_completes(accept, QUERN_OK);
    assert_completes(connect, QUERN_OK);
    *server = accept->op.opened;
    *client = connect->op.opened;
}
