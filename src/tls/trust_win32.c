/* The system's trusted certificates on Windows, which OpenSSL can read from 3.2 on. OpenSSL's own
 * default folder is not used, since any user may be able to create it. */
#include "tls/context.h"

#include <stdlib.h>

bool tls_load_system_trust(SSL_CTX *native) {
    const char *file = getenv(X509_get_default_cert_file_env());
    if (file)
        return SSL_CTX_load_verify_file(native, file);
    return OpenSSL_version_num() >= 0x30200000 &&
           SSL_CTX_load_verify_store(native, "org.openssl.winstore:");
}
