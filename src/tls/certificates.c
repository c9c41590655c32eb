/* A context's own certificates, choosing among them by name, and those that it trusts. */
#include "tls/context.h"
#include "tls/error.h"
#include "tls/pem.h"

#include <openssl/x509v3.h>
#include <quern/status.h>

static int load_identity(struct tls_identity *identity, const quern_tls_certificate *given,
                         SSL_CTX *native, const quern_tls_config *config) {
    if (!given->chain_file == !given->chain_pem || (given->key_file && given->key_pem))
        return tls_explain(config, QUERN_EINVAL, "certificates",
                           "each needs one of chain_file and chain_pem, and at most one key");
    struct pem_source chain = {given->chain_file, given->chain_pem, "chain_pem"};
    struct pem_source key = {given->key_file, given->key_pem, "key_pem"};
    if (!key.file && !key.text)
        key = chain;
    int status = pem_read_certificates(config, &chain, &identity->chain);
    if (status == 0)
        status = pem_read_key(config, &key, given->password, &identity->key);
    if (status < 0)
        return status;

    /* Files do not always have the key's own certificate first. */
    for (int i = 0; i < sk_X509_num(identity->chain) && !identity->certificate; i++)
        if (X509_check_private_key(sk_X509_value(identity->chain, i), identity->key) == 1)
            identity->certificate = sk_X509_delete(identity->chain, i);
    ERR_clear_error();
    if (!identity->certificate)
        return tls_explain(config, QUERN_EKEYMISMATCH, pem_source_name(&key),
                           quern_strerror(QUERN_EKEYMISMATCH));
    if (!SSL_CTX_use_cert_and_key(native, identity->certificate, identity->key, identity->chain, 1))
        return tls_explain(config, QUERN_ECERT, pem_source_name(&chain),
                           "the certificate cannot be used");
    return 0;
}

static int use_identity(SSL *ssl, const struct tls_identity *identity) {
    return SSL_use_cert_and_key(ssl, identity->certificate, identity->key, identity->chain, 1);
}

/* An exact name comes before a wildcard. OpenSSL keeps one certificate for each type of key, the
 * last that it is given, and picks the type that suits the client. */
static int choose_identities(SSL *ssl, void *context) {
    static const unsigned passes[] = {X509_CHECK_FLAG_NO_WILDCARDS,
                                      X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS};
    const struct tls_settings *settings = context;
    const char *name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    bool found = false;
    SSL_certs_clear(ssl);
    for (size_t pass = 0; name && !found && pass < sizeof passes / sizeof *passes; pass++)
        for (size_t i = settings->identity_count; i-- > 0;) {
            const struct tls_identity *identity = &settings->identities[i];
            if (X509_check_host(identity->certificate, name, 0, passes[pass], NULL) != 1)
                continue;
            if (!use_identity(ssl, identity))
                return 0;
            found = true;
        }
    return found || use_identity(ssl, &settings->identities[0]);
}

int tls_load_identities(struct tls_settings *settings, const quern_tls_config *config) {
    size_t count = config->certificate_count;
    if (count == 0)
        return 0;
    if (count <= SIZE_MAX / sizeof *settings->identities)
        settings->identities = OPENSSL_zalloc(count * sizeof *settings->identities);
    if (!settings->identities)
        return tls_explain(config, QUERN_ENOMEM, "certificates", "out of memory");
    settings->identity_count = count;
    if (count > 1)
        SSL_CTX_set_cert_cb(settings->native, choose_identities, settings);
    int status = 0;
    for (size_t i = 0; i < count && status == 0; i++)
        status = load_identity(&settings->identities[i], &config->certificates[i], settings->native,
                               config);
    return status;
}

void tls_free_identities(struct tls_settings *settings) {
    for (size_t i = 0; i < settings->identity_count; i++) {
        X509_free(settings->identities[i].certificate);
        EVP_PKEY_free(settings->identities[i].key);
        sk_X509_pop_free(settings->identities[i].chain, X509_free);
    }
    OPENSSL_free(settings->identities);
}

int tls_load_authorities(SSL_CTX *native, const quern_tls_config *config, bool is_server) {
    struct pem_source source = {config->ca_file, config->ca_pem, "ca_pem"};
    STACK_OF(X509) * authorities;
    int status = pem_read_certificates(config, &source, &authorities);
    for (int i = 0; status == 0 && i < sk_X509_num(authorities); i++) {
        X509 *authority = sk_X509_value(authorities, i);
        if (!X509_STORE_add_cert(SSL_CTX_get_cert_store(native), authority) ||
            (is_server && !SSL_CTX_add_client_CA(native, authority)))
            status = tls_explain(config, QUERN_ECERT, pem_source_name(&source),
                                 "a certificate cannot be used");
    }
    sk_X509_pop_free(authorities, X509_free);
    return status;
}
