/* The TLS echo server on epoll and OpenSSL alone: one read and one write a message. Like Quern's,
 * its silent connections hold no buffers. It has no backpressure, which these clients never need.
 */
#include "tls.h"

#include <netinet/tcp.h>
#include <openssl/pem.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum {
    EVENTS = 256
};

static SSL_CTX *create_context(void) {
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    BIO *pem = BIO_new_mem_buf(tls_pem(), -1);
    if (!context || !SSL_CTX_use_certificate(context, PEM_read_bio_X509(pem, NULL, NULL, NULL)) ||
        !SSL_CTX_use_PrivateKey(context, PEM_read_bio_PrivateKey(pem, NULL, NULL, NULL)))
        bench_fail("cannot set up the server");
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 1);
    return context;
}

static void watch(int poller, int descriptor, SSL *ssl) {
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = ssl};
    bench_check_os(epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &event), "epoll_ctl");
}

static void accept_one(int poller, int listener, SSL_CTX *context) {
    int stream = (int)bench_check_os(accept4(listener, NULL, NULL, SOCK_NONBLOCK), "accept");
    int on = 1;
    bench_check_os(setsockopt(stream, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "TCP_NODELAY");
    SSL *ssl = SSL_new(context);
    BIO *bio = BIO_new_socket(stream, BIO_CLOSE);
    if (!ssl || !bio)
        bench_fail("out of memory");
    SSL_set_bio(ssl, bio, bio);
    SSL_set_accept_state(ssl);
    watch(poller, stream, ssl);
}

static void echo(SSL *ssl) {
    static char data[TLS_RECORD_SIZE];
    do {
        int count = SSL_read(ssl, data, sizeof data);
        if (count <= 0) {
            if (SSL_get_error(ssl, count) != SSL_ERROR_WANT_READ)
                SSL_free(ssl);
            return;
        }
        if (SSL_write(ssl, data, count) != count)
            bench_fail("the server cannot send");
    } while (SSL_has_pending(ssl));
}

void tls_serve_bare(const bench_trial *trial, int listener) {
    (void)trial;
    SSL_CTX *context = create_context();
    int poller = (int)bench_check_os(epoll_create1(0), "epoll_create1");
    watch(poller, listener, NULL);
    for (;;) {
        struct epoll_event events[EVENTS];
        long ready = bench_check_os(epoll_wait(poller, events, EVENTS, -1), "epoll_wait");
        for (long i = 0; i < ready; i++)
            if (events[i].data.ptr)
                echo(events[i].data.ptr);
            else
                accept_one(poller, listener, context);
    }
}
