/* TLS for a program that links quern_tools_tls. In a build without OpenSSL, asking for it fails. */
#ifndef TOOLS_COMMON_TLS_H
#define TOOLS_COMMON_TLS_H

#include <quern.h>

/** What a server's command line names. */
struct tls_files {
    const char *certificate;
    const char *key;
};

/** Entries for a table of flags. */
#define TLS_FLAGS(files)                                                                           \
    {"--cert", "FILE", "serve TLS with this certificate and its chain, in PEM",                    \
     .text = &(files).certificate},                                                                \
    {                                                                                              \
        "--key", "FILE", "its private key (default: in the file of --cert)", .text = &(files).key  \
    }

/** A server's layer, or NULL if @p files names none. @p protocols is for ALPN, and may be NULL. On
 *  failure it prints why and exits. Call it once. */
const quern_stream_layer *tls_server_layer(const char *program, struct tls_files files,
                                           const char *protocols);

/** The same for a client of @p host, which must stay valid. @p ca_file may be NULL. */
const quern_stream_layer *tls_client_layer(const char *program, const char *host,
                                           const char *ca_file);

#endif
