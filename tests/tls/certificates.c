#include "certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <string.h>

#define DAY_SECONDS (24L * 60 * 60)

static struct certificate *all;

static void check(bool is_done) {
    if (!is_done) {
        ERR_print_errors_fp(stderr);
        abort();
    }
}

static char *take_text(BIO *bio) {
    char *data;
    size_t size = (size_t)BIO_get_mem_data(bio, &data);
    char *text = calloc(1, size + 1);
    check(text);
    memcpy(text, data, size);
    BIO_free(bio);
    return text;
}

static void add_extension(X509 *certificate, int kind, const char *value) {
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, kind, value);
    check(extension && X509_add_ext(certificate, extension, -1));
    X509_EXTENSION_free(extension);
}

char *encrypted_key(const struct certificate *certificate, const char *password, bool traditional) {
    BIO *bio = BIO_new(BIO_s_mem());
    check((traditional ? PEM_write_bio_PrivateKey_traditional : PEM_write_bio_PrivateKey)(
        bio, certificate->key, password ? EVP_aes_128_cbc() : NULL, NULL, 0, NULL,
        (void *)password));
    return take_text(bio);
}

const struct certificate *make_certificate(struct certificate_plan plan) {
    static long serial;
    struct certificate *made = calloc(1, sizeof *made);
    check(made);
    made->next = all;
    all = made;
    made->key = plan.rsa_bits != 0 ? EVP_RSA_gen(plan.rsa_bits) : EVP_EC_gen("P-256");
    X509 *native = made->native = X509_new();
    const struct certificate *signer = plan.signer ? plan.signer : made;
    X509_NAME *subject = X509_NAME_new();
    check(made->key && native && subject && X509_set_version(native, X509_VERSION_3) &&
          ASN1_INTEGER_set(X509_get_serialNumber(native), ++serial) &&
          X509_gmtime_adj(X509_getm_notBefore(native), (plan.first_day - 1) * DAY_SECONDS) &&
          X509_gmtime_adj(X509_getm_notAfter(native), (plan.first_day + 1) * DAY_SECONDS) &&
          X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_UTF8,
                                     (const unsigned char *)plan.subject, -1, -1, 0) &&
          X509_set_subject_name(native, subject) &&
          X509_set_issuer_name(native, X509_get_subject_name(signer->native)) &&
          X509_set_pubkey(native, made->key));
    X509_NAME_free(subject);
    if (plan.names)
        add_extension(native, NID_subject_alt_name, plan.names);
    else
        add_extension(native, NID_basic_constraints, "critical,CA:TRUE");
    check(X509_sign(native, signer->key, EVP_sha256()));

    BIO *bio = BIO_new(BIO_s_mem());
    check(PEM_write_bio_X509(bio, native));
    made->pem.chain_pem = take_text(bio);
    made->pem.key_pem = encrypted_key(made, NULL, false);
    return made;
}

const struct certificate *test_authority(void) {
    static const struct certificate *made;
    if (!made)
        made = make_certificate((struct certificate_plan){.subject = "Test root"});
    return made;
}

const struct certificate *localhost_certificate(void) {
    static const struct certificate *made;
    if (!made)
        made =
            make_certificate((struct certificate_plan){.subject = "server",
                                                       .names = "DNS:localhost,IP:127.0.0.1,IP:::1",
                                                       .signer = test_authority()});
    return made;
}
