/* OpenSSL's errors as statuses.
 *
 * OpenSSL keeps its errors in a queue for each thread, and SSL_get_error takes anything there for
 * the last call's. So the queue is cleared before each call, and read and cleared right after. */
#ifndef TLS_ERROR_H
#define TLS_ERROR_H

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <quern/tls.h>

static inline void tls_clear_errors(void) {
    if (ERR_peek_error() != 0)
        ERR_clear_error();
}

/* The status for the queued errors of a call on `ssl`. */
int tls_take_error(const SSL *ssl);

/* The `errno` for a system error that OpenSSL has queued. In system_posix.c or system_win32.c. */
int tls_errno_of(int system_error);

/* Writes "subject: problem" to the config's error_text, with OpenSSL's reason if it has queued
 * one. Returns `status`. */
int tls_explain(const quern_tls_config *config, int status, const char *subject,
                const char *problem);

#endif
