#include "tls/pem.h"

#include "tls/error.h"

#include <errno.h>
#include <openssl/pem.h>
#include <quern/status.h>
#include <string.h>

enum {
    MOST_FILE_BYTES = 16 * 1024 * 1024
};

static int status_of_errno(void) {
    switch (errno) {
    case ENOENT:
    case ENOTDIR:
        return QUERN_ENOENT;
    case EACCES:
        return QUERN_EACCES;
    case EISDIR:
        return QUERN_EISDIR;
    case EMFILE:
        return QUERN_EMFILE;
    default:
        return QUERN_EIO;
    }
}

static int read_file(const char *path, BIO *contents) {
    BIO *file = BIO_new_file(path, "rb");
    if (!file) {
        errno = tls_errno_of(ERR_GET_REASON(ERR_peek_error()));
        return status_of_errno();
    }
    char piece[4096];
    int status = 0, size;
    while (status == 0 && (size = BIO_read(file, piece, sizeof piece)) > 0) {
        if (BIO_write(contents, piece, size) != size)
            status = QUERN_ENOMEM;
        else if (BIO_pending(contents) > MOST_FILE_BYTES)
            status = QUERN_EFBIG;
    }
    if (status == 0 && !BIO_eof(file))
        status = status_of_errno();
    OPENSSL_cleanse(piece, sizeof piece);
    BIO_free(file);
    return status;
}

/* Keeps only what PEM is made of, so byte order marks and the zeroes of UTF-16 go. Returns how many
 * bytes are left. */
static size_t keep_ascii(char *text, size_t size) {
    size_t kept = 0;
    for (size_t i = 0; i < size; i++)
        if (text[i] != 0 && (unsigned char)text[i] < 0x80)
            text[kept++] = text[i];
    return kept;
}

/* Copies the lines without their indentation, and starts a line at each BEGIN, since files that are
 * joined may lack their last newline. OpenSSL takes a blank line for the end of a block's headers,
 * so one is kept only there. */
static bool copy_lines(const char *text, size_t size, BIO *copy) {
    static const char begin[] = "-----BEGIN ";
    const size_t begin_size = sizeof begin - 1;
    bool follows_header = false;
    for (size_t first = 0, end; first < size; first = end) {
        for (end = first + 1; end < size && text[end] != '\r' && text[end] != '\n'; end++)
            if (size - end >= begin_size && memcmp(text + end, begin, begin_size) == 0)
                break;
        while (first < end && text[first] <= ' ')
            first++;
        if (first == end)
            continue;
        bool is_header = memchr(text + first, ':', end - first);
        if (follows_header && !is_header && BIO_puts(copy, "\n") < 0)
            return false;
        follows_header = is_header;
        if (BIO_write(copy, text + first, (int)(end - first)) < 0 || BIO_puts(copy, "\n") < 0)
            return false;
    }
    return true;
}

/* Memory BIOs wipe what they held when they are freed. */
static int open_source(const quern_tls_config *config, const struct pem_source *source, BIO **pem) {
    BIO *saved = BIO_new(BIO_s_mem());
    *pem = BIO_new(BIO_s_mem());
    int status = QUERN_ENOMEM;
    if (saved && *pem && source->file)
        status = read_file(source->file, saved);
    else if (saved && *pem && (!*source->text || BIO_puts(saved, source->text) > 0))
        status = 0;
    if (status == 0) {
        char *text;
        size_t size = (size_t)BIO_get_mem_data(saved, &text);
        status = copy_lines(text, keep_ascii(text, size), *pem) ? 0 : QUERN_ENOMEM;
        BIO_set_mem_eof_return(*pem, 0);
    }
    BIO_free(saved);
    ERR_clear_error();
    return status < 0 ? tls_explain(config, status, pem_source_name(source), quern_strerror(status))
                      : 0;
}

struct password {
    const char *text;
    bool was_needed;
};

/* Without this function OpenSSL would ask on the terminal. */
static int give_password(char *buffer, int size, int writing, void *context) {
    (void)writing;
    struct password *password = context;
    password->was_needed = true;
    size_t length = password->text ? strlen(password->text) : SIZE_MAX;
    if (length > (size_t)size)
        return -1;
    memcpy(buffer, password->text, length);
    return (int)length;
}

int pem_read_certificates(const quern_tls_config *config, const struct pem_source *source,
                          STACK_OF(X509) * *certificates) {
    BIO *pem;
    int status = open_source(config, source, &pem);
    *certificates = sk_X509_new_null();
    struct password none = {0};
    for (X509 *next;
         status == 0 && (next = PEM_read_bio_X509_AUX(pem, NULL, give_password, &none));)
        if (sk_X509_push(*certificates, next) <= 0) {
            X509_free(next);
            status = tls_explain(config, QUERN_ENOMEM, pem_source_name(source), "out of memory");
        }
    BIO_free(pem);
    if (status < 0)
        return status;
    if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
        return tls_explain(config, QUERN_ECERT, pem_source_name(source), "a damaged certificate");
    ERR_clear_error();
    return sk_X509_num(*certificates) > 0
               ? 0
               : tls_explain(config, QUERN_ECERT, pem_source_name(source), "no certificate in PEM");
}

int pem_read_key(const quern_tls_config *config, const struct pem_source *source,
                 const char *password, EVP_PKEY **key) {
    BIO *pem;
    int status = open_source(config, source, &pem);
    struct password asked = {password, false};
    *key = status == 0 ? PEM_read_bio_PrivateKey(pem, NULL, give_password, &asked) : NULL;
    BIO_free(pem);
    ERR_clear_error();
    if (status < 0 || *key)
        return status;
    return tls_explain(config, QUERN_ECERT, pem_source_name(source),
                       !asked.was_needed ? "no private key in PEM"
                       : password        ? "the password does not open the key"
                                         : "the key is encrypted, and needs a password");
}
