/* A client's recent sessions, by the server's name and port. Resuming one skips the check of the
 * certificate, so it is offered only to the name that it was checked for. */
#ifndef TLS_SESSIONS_H
#define TLS_SESSIONS_H

#include "tls/context.h"

/* Returns false when memory has run out. */
bool tls_sessions_enable(struct tls_settings *settings);
void tls_sessions_free(struct tls_sessions *sessions);

/* Offers the session with this server, if there is one, and keeps those that `ssl` is given. */
void tls_sessions_resume(SSL *ssl, const char *name, unsigned port);

#endif
