/* Certificates that the tests make as they run. These abort if OpenSSL fails. Main thread only. */
#ifndef QUERN_TESTS_TLS_CERTIFICATES_H
#define QUERN_TESTS_TLS_CERTIFICATES_H

#include <openssl/ssl.h>
#include <quern/tls.h>

/* It lasts until the process ends. */
struct certificate {
    X509 *native;
    EVP_PKEY *key;
    quern_tls_certificate pem;
    struct certificate *next;
};

struct certificate_plan {
    const char *subject;
    const char *names; /* As in "DNS:a.test,IP:127.0.0.1"; NULL makes an authority. */
    const struct certificate *signer; /* NULL for one that signs itself. */
    long first_day;    /* From now; it is valid from the day before to the day after. */
    unsigned rsa_bits; /* 0 for a key on P-256. */
};

const struct certificate *make_certificate(struct certificate_plan plan);

/* A root, and a certificate from it for localhost, 127.0.0.1 and ::1. */
const struct certificate *test_authority(void);
const struct certificate *localhost_certificate(void);

/* The key of @p certificate in PEM, under @p password; for the caller to free(). */
char *encrypted_key(const struct certificate *certificate, const char *password, bool traditional);

#endif
