#include "tls/error.h"

#include <quern/status.h>
#include <stdio.h>

static int status_of_verification(long result) {
    switch (result) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
        return QUERN_ECERTEXPIRED;
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
        return QUERN_ECERTNAME;
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_CERT_SIGNATURE_FAILURE:
    case X509_V_ERR_CERT_UNTRUSTED:
        return QUERN_ECERTSIGNER;
    case X509_V_ERR_OUT_OF_MEM:
        return QUERN_ENOMEM;
    default:
        return QUERN_ECERT;
    }
}

static int status_of_reason(const SSL *ssl, int reason) {
    switch (reason) {
    case SSL_R_CERTIFICATE_VERIFY_FAILED:
        return status_of_verification(SSL_get_verify_result(ssl));
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
        return QUERN_ECERTMISSING;
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_REVOKED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN:
    case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
    case SSL_R_TLSV1_ALERT_ACCESS_DENIED:
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
        return QUERN_ECERTREFUSED;
    case SSL_R_TLSV1_UNRECOGNIZED_NAME:
        return QUERN_ECERTNAME;
    case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE: {
        /* TLS 1.2 has no other alert for a missing certificate. The client has then had the
         * server's, so a version and a cipher were agreed. */
        bool was_agreed = !SSL_is_server(ssl) && SSL_get0_verified_chain(ssl);
        return was_agreed ? QUERN_ECERTREFUSED : QUERN_ETLSMISMATCH;
    }
    case SSL_R_NO_APPLICATION_PROTOCOL:
    case SSL_R_NO_SHARED_CIPHER:
    case SSL_R_NO_SHARED_GROUPS:
    case SSL_R_NO_SHARED_SIGNATURE_ALGORITHMS:
    case SSL_R_NO_SUITABLE_KEY_SHARE:
    case SSL_R_NO_SUITABLE_SIGNATURE_ALGORITHM:
    case SSL_R_UNSUPPORTED_PROTOCOL:
    case SSL_R_VERSION_TOO_LOW:
    case SSL_R_TLSV1_ALERT_INSUFFICIENT_SECURITY:
    case SSL_R_TLSV1_ALERT_PROTOCOL_VERSION:
    case SSL_AD_REASON_OFFSET + SSL_AD_NO_APPLICATION_PROTOCOL:
        return QUERN_ETLSMISMATCH;
    default:
        return QUERN_ETLS;
    }
}

int tls_take_error(const SSL *ssl) {
    int status = QUERN_ETLS;
    for (unsigned long error; (error = ERR_get_error()) != 0;) {
        if (status == QUERN_ETLS && ERR_GET_REASON(error) == ERR_R_MALLOC_FAILURE)
            status = QUERN_ENOMEM;
        else if (status == QUERN_ETLS && ERR_GET_LIB(error) == ERR_LIB_SSL)
            status = status_of_reason(ssl, ERR_GET_REASON(error));
    }
    return status;
}

int tls_explain(const quern_tls_config *config, int status, const char *subject,
                const char *problem) {
    unsigned long error = ERR_peek_last_error();
    const char *reason = error != 0 ? ERR_reason_error_string(error) : NULL;
    if (config->error_text && config->error_text_size != 0)
        snprintf(config->error_text, config->error_text_size, "%s: %s%s%s%s", subject, problem,
                 reason ? " (" : "", reason ? reason : "", reason ? ")" : "");
    ERR_clear_error();
    return status;
}
