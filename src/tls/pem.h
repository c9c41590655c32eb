/* Reading certificates and keys, from PEM as people save it. */
#ifndef TLS_PEM_H
#define TLS_PEM_H

#include <openssl/x509.h>
#include <quern/tls.h>

/* A file, or else a string. */
struct pem_source {
    const char *file;
    const char *text;
    const char *field; /* What errors call the string. */
};

static inline const char *pem_source_name(const struct pem_source *source) {
    return source->file ? source->file : source->field;
}

/* Each returns a status, and explains a failure in `config`. The caller frees the result, also
 * after a failure. */
int pem_read_certificates(const quern_tls_config *config, const struct pem_source *source,
                          STACK_OF(X509) * *certificates);
int pem_read_key(const quern_tls_config *config, const struct pem_source *source,
                 const char *password, EVP_PKEY **key);

#endif
