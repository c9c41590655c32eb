/* What is particular to Unix, where OpenSSL has the trusted certificates in a file or in folders.
 */
#include "tls/context.h"
#include "tls/error.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_files(const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    const struct dirent *entry;
    while ((entry = readdir(folder)) && entry->d_name[0] == '.')
        continue;
    bool found = entry;
    closedir(folder);
    return found;
}

bool tls_load_system_trust(SSL_CTX *native) {
    SSL_CTX_set_default_verify_paths(native);
    if (sk_X509_OBJECT_num(X509_STORE_get0_objects(SSL_CTX_get_cert_store(native))) > 0)
        return true;
    /* OpenSSL reads these only when it looks for a signer. */
    const char *folders = getenv(X509_get_default_cert_dir_env());
    if (!folders)
        folders = X509_get_default_cert_dir();
    while (*folders) {
        char path[1024];
        size_t length = strcspn(folders, ":");
        snprintf(path, sizeof path, "%.*s", (int)length, folders);
        if (has_files(path))
            return true;
        folders += length + (folders[length] == ':');
    }
    return false;
}

int tls_errno_of(int system_error) {
    return system_error;
}
