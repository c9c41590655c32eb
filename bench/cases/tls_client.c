/* The certificate and the clients of the TLS cases. */
#include "tls.h"

#include <fcntl.h>
#include <openssl/pem.h>
#include <signal.h>
#include <string.h>

static char *pem;

const char *tls_pem(void) {
    return pem;
}

bench_server tls_server_start(bench_serve_fn *serve, const bench_trial *trial, bool rsa) {
    EVP_PKEY *key = rsa ? EVP_RSA_gen(2048) : EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    BIO *text = BIO_new(BIO_s_mem());
    if (!key || !certificate || !text || !X509_gmtime_adj(X509_getm_notBefore(certificate), 0) ||
        !X509_gmtime_adj(X509_getm_notAfter(certificate), 3600) ||
        !X509_set_pubkey(certificate, key) || !X509_sign(certificate, key, EVP_sha256()) ||
        !PEM_write_bio_X509(text, certificate) ||
        !PEM_write_bio_PrivateKey(text, key, NULL, NULL, 0, NULL, NULL) ||
        BIO_write(text, "", 1) != 1)
        bench_fail("cannot make a certificate");
    BIO_get_mem_data(text, &pem);
    signal(SIGPIPE, SIG_IGN); /* OpenSSL writes to its sockets with write(). */
    return bench_server_start(serve, trial);
}

SSL *tls_client_create(const bench_server *server) {
    static SSL_CTX *context;
    if (!context) {
        context = SSL_CTX_new(TLS_client_method());
        if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
            !SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") ||
            !SSL_CTX_set1_groups_list(context, "X25519"))
            bench_fail("cannot set up the clients");
        SSL_CTX_set_read_ahead(context, 1);
        SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    }
    SSL *client = SSL_new(context);
    if (!client || !SSL_set_fd(client, bench_connect(&server->address)))
        bench_fail("cannot make a client");
    SSL_set_connect_state(client);
    return client;
}

void tls_stop_blocking(SSL *client) {
    bench_check_os(fcntl(SSL_get_fd(client), F_SETFL, O_NONBLOCK), "fcntl");
}

SSL *tls_client_open(const bench_server *server) {
    SSL *client = tls_client_create(server);
    tls_send(client, 0, ECHO_REQUEST_SIZE);
    for (size_t received = 0; !tls_receive(client, 0, ECHO_REQUEST_SIZE, &received);)
        continue;
    tls_stop_blocking(client);
    return client;
}

void tls_send(SSL *client, uint32_t sequence, size_t size) {
    if (SSL_write(client, echo_payload(sequence, size), (int)size) != (int)size)
        bench_fail("a client cannot send");
}

bool tls_receive(SSL *client, uint32_t sequence, size_t size, size_t *received) {
    static char data[TLS_RECORD_SIZE];
    while (*received < size) {
        int count = SSL_read(client, data, sizeof data);
        if (count <= 0 && SSL_get_error(client, count) == SSL_ERROR_WANT_READ)
            return false;
        if (count <= 0)
            bench_fail("a client lost its connection");
        if (*received + (size_t)count > size ||
            memcmp(data, echo_payload(sequence, size) + *received, (size_t)count) != 0)
            bench_fail("a reply differs from its request");
        *received += (size_t)count;
    }
    return true;
}
