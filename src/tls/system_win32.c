/* What is particular to Windows. OpenSSL can read its trusted certificates from 3.2 on. Its own
 * default folder is not used, since any user may be able to create it. */
#include "tls/context.h"
#include "tls/error.h"

#include <errno.h>
#include <stdlib.h>
#include <winerror.h>

bool tls_load_system_trust(SSL_CTX *native) {
    const char *file = getenv(X509_get_default_cert_file_env());
    if (file)
        return SSL_CTX_load_verify_file(native, file);
    return OpenSSL_version_num() >= 0x30200000 &&
           SSL_CTX_load_verify_store(native, "org.openssl.winstore:");
}

int tls_errno_of(int system_error) {
    switch (system_error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
        return EACCES;
    default:
        return EIO;
    }
}
