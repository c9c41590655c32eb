#include "tls/sessions.h"

#include <openssl/lhash.h>
#include <quern/resolve.h>
#include <stdio.h>
#include <string.h>

enum {
    SLOT_COUNT = 256
};

/* Each server has one slot, which it takes from any other that has the same. */
struct tls_sessions {
    struct slot {
        char *server;
        SSL_SESSION *session;
    } slots[SLOT_COUNT];
};

static CRYPTO_ONCE index_once = CRYPTO_ONCE_STATIC_INIT;
static int server_index;

static void free_server(void *ssl, void *server, CRYPTO_EX_DATA *data, int index, long number,
                        void *argument) {
    (void)ssl, (void)data, (void)index, (void)number, (void)argument;
    OPENSSL_free(server);
}

static void create_index(void) {
    server_index = SSL_get_ex_new_index(0, NULL, NULL, NULL, free_server);
}

static struct slot *lock_slot(struct tls_settings *settings, const char *server) {
    (void)!CRYPTO_THREAD_write_lock(settings->lock);
    return &settings->sessions->slots[OPENSSL_LH_strhash(server) % SLOT_COUNT];
}

static void free_slot(struct slot slot) {
    OPENSSL_free(slot.server);
    SSL_SESSION_free(slot.session);
}

/* Connections get copies, since OpenSSL changes the session that one uses without a lock. */
static int keep_session(SSL *ssl, SSL_SESSION *session) {
    const char *server = SSL_get_ex_data(ssl, server_index);
    struct tls_settings *settings = tls_settings_of(ssl);
    if (!server || !settings || !SSL_SESSION_is_resumable(session))
        return 0;
    struct slot other = {OPENSSL_strdup(server), SSL_SESSION_dup(session)};
    if (other.server && other.session) {
        struct slot *slot = lock_slot(settings, server), before = *slot;
        *slot = other;
        other = before;
        CRYPTO_THREAD_unlock(settings->lock);
    }
    free_slot(other);
    return 0;
}

bool tls_sessions_enable(struct tls_settings *settings) {
    SSL_CTX_set_session_cache_mode(settings->native,
                                   SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(settings->native, keep_session);
    settings->sessions = OPENSSL_zalloc(sizeof *settings->sessions);
    return settings->sessions && CRYPTO_THREAD_run_once(&index_once, create_index) &&
           server_index >= 0;
}

void tls_sessions_free(struct tls_sessions *sessions) {
    for (size_t i = 0; sessions && i < SLOT_COUNT; i++)
        free_slot(sessions->slots[i]);
    OPENSSL_free(sessions);
}

/* Without memory for any of this, the handshake is a full one. */
void tls_sessions_resume(SSL *ssl, const char *name, unsigned port) {
    char server[QUERN_HOST_NAME_SIZE + sizeof "65535 "];
    snprintf(server, sizeof server, "%u %s", port, name);
    char *copy = OPENSSL_strdup(server);
    if (!SSL_set_ex_data(ssl, server_index, copy))
        OPENSSL_free(copy);

    struct tls_settings *settings = tls_settings_of(ssl);
    struct slot *slot = lock_slot(settings, server);
    SSL_SESSION *session = NULL;
    if (slot->session && strcmp(slot->server, server) == 0) {
        session = SSL_SESSION_dup(slot->session);
        /* A ticket of TLS 1.3 is used once, so that an observer cannot link two connections. */
        if (SSL_SESSION_get_protocol_version(slot->session) >= TLS1_3_VERSION) {
            free_slot(*slot);
            *slot = (struct slot){0};
        }
    }
    CRYPTO_THREAD_unlock(settings->lock);
    if (session)
        SSL_set_session(ssl, session);
    SSL_SESSION_free(session);
}
