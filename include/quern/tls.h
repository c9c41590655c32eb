/** @file
 *  TLS, in the library `quern::tls`.
 *
 *  @snippet tls.c tls.h
 *
 *  A handshake turns any connected stream into a TLS stream, which is an ordinary handle. It has
 *  the executor, the context, the addresses and the options of the stream under it. Three things
 *  differ from a socket:
 *
 *  - If the peer ends the connection without closing TLS, receives fail with `QUERN_ETRUNCATED`.
 *  - Bytes that have been encrypted count as sent, even if their send is then cancelled.
 *  - quern_close() waits up to a second for a server that has been sent bytes and has not been
 *    heard from since the handshake, so that its session tickets cannot cause a reset.
 *
 *  A handshake runs on the low lane. It fails with an error of the stream, `QUERN_ETIMEDOUT`,
 *  `QUERN_ENOTTLS`, `QUERN_ETRUNCATED`, `QUERN_ETLSMISMATCH`, `QUERN_ECERTEXPIRED`,
 *  `QUERN_ECERTNAME`, `QUERN_ECERTSIGNER`, `QUERN_ECERTMISSING`, `QUERN_ECERT`,
 *  `QUERN_ECERTREFUSED`, `QUERN_ENOTRUST` or `QUERN_ETLS`. In TLS 1.3 a client gets
 *  `QUERN_ECERTREFUSED` only from its first receive. */
#ifndef QUERN_TLS_H
#define QUERN_TLS_H

#include <quern/transport.h>

QUERN_BEGIN_DECLS

/** @cond INTERNAL */
struct ssl_st;
struct ssl_ctx_st;
/** @endcond */

/** The certificates and settings of a client or a server. Any runtime may use it. */
typedef struct quern_tls_context quern_tls_context;

/** A certificate with its chain and its key. Each is PEM, in a file or in a string. */
typedef struct quern_tls_certificate {
    /** The certificate, and those between it and the root. */
    const char *chain_file;
    /** The private key. By default it is read from the same place as the chain. */
    const char *key_file;
    /** In place of #chain_file. */
    const char *chain_pem;
    /** In place of #key_file. */
    const char *key_pem;
    /** For an encrypted key. */
    const char *password;
} quern_tls_certificate;

/** How to set up a context. Zero means the default, in every field. */
typedef struct quern_tls_config {
    /** A server needs at least one. It uses those that have the name that the client asks for
     *  (SNI), and otherwise the first. A client may have one. */
    const quern_tls_certificate *certificates;
    /** How many #certificates there are. */
    size_t certificate_count;
    /** The certificates to trust, in PEM. A client trusts these in place of the system's. A server
     *  that has any requires each client to have a certificate that leads to one of them. */
    const char *ca_file;
    /** In place of #ca_file. */
    const char *ca_pem;
    /** Application protocols (ALPN), best first, as in `"h2,http/1.1"`. If both ends name some
     *  and have none in common, the handshake fails. */
    const char *protocols;
    /** How long a handshake may take; 10 s by default. ::QUERN_FOREVER is no limit. */
    uint64_t handshake_timeout_ns;
    /** A server with a #ca_file also admits clients that have no certificate. */
    bool client_certificate_optional;
    /** A client accepts any certificate, so anyone on the path can read and change the data. */
    bool insecure_skip_verification;
    /** Runs last, for any other setting of OpenSSL's `SSL_CTX`. An error that it returns fails
     *  the call. */
    int (*configure)(struct ssl_ctx_st *native, void *context);
    /** Passed to #configure. */
    void *context;
    /** If not NULL, a failure writes its cause here, as one line that names the file. */
    char *error_text;
    /** The size of #error_text. */
    size_t error_text_size;
    /** Room to grow. Leave it zero. */
    uint64_t reserved[8];
} quern_tls_config;

/** Creates a server's context; destroy it with quern_tls_context_destroy(). Nothing in @p config is
 *  kept. Any thread; but it reads files, so call it from `main` or on the blocking pool.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ECERT` if a certificate or key cannot be read or is too weak;
 *  `QUERN_EKEYMISMATCH`; `QUERN_EFBIG` for a file over 16 MiB; `QUERN_ENOENT`; `QUERN_EACCES`;
 *  `QUERN_EISDIR`; `QUERN_EIO`; `QUERN_ENOMEM`; `QUERN_ETLS`. */
QUERN_API int quern_tls_server_create(const quern_tls_config *config, quern_tls_context **context);

/** Like quern_tls_server_create(), for a client. @p config may be NULL. If the system's trusted
 *  certificates are needed, the first handshake loads them on the blocking pool. */
QUERN_API int quern_tls_client_create(const quern_tls_config *config, quern_tls_context **context);

/** Replaces all the settings of @p context, for handshakes that start from now on. Open streams go
 *  on, and earlier sessions are not resumed. After an error nothing has changed. Threads and errors
 *  are those of quern_tls_server_create(). */
QUERN_API int quern_tls_context_update(quern_tls_context *context, const quern_tls_config *config);

/** Frees @p context. Its streams, and handshakes that have started, go on. NULL is ignored. Any
 *  thread. */
QUERN_API void quern_tls_context_destroy(quern_tls_context *context);

/** Starts connecting as quern_connect_by_name() does, then a handshake as quern_tls_start_client()
 *  does, with @p host as the name.
 *  @completion As for quern_tls_start_client(); or `op->status` is an error of
 *  quern_connect_by_name(). */
QUERN_API int quern_tls_connect(quern_op *op, quern_executor *executor, const char *host, long port,
                                quern_tls_context *context, quern_op_fn *done);

/** Starts a client's handshake on @p stream, which must have nothing pending. The operation takes
 *  @p stream over, and closes it if the handshake fails.
 *
 *  The server's certificate must be for @p name, a host name or an IP address, which is copied. A
 *  NULL @p context trusts the system's certificates; a server's context is misuse. A recent session
 *  with the same name and port is resumed.
 *  @completion `op->opened` is the TLS stream, which you close, or NULL after a failure.
 *  `op->status` is 0; `QUERN_EINVAL` for an empty name; or one of the errors of a handshake, which
 *  the description of this header lists. */
QUERN_API int quern_tls_start_client(quern_op *op, quern_handle *stream, const char *name,
                                     quern_tls_context *context, quern_op_fn *done);

/** Like quern_tls_start_client(), for a server, with a server's @p context.
 *  @completion As for quern_tls_start_client(). */
QUERN_API int quern_tls_start_server(quern_op *op, quern_handle *stream, quern_tls_context *context,
                                     quern_op_fn *done);

/** A layer that calls quern_tls_start_server(), and is valid as long as @p context; NULL if
 *  @p context is NULL. Any thread. */
QUERN_API const quern_stream_layer *quern_tls_layer(quern_tls_context *context);

/** A layer with which a server makes its own context, from these files, before it listens:
 *  `.layer = QUERN_TLS_FILES("chain.pem", "key.pem")`. A NULL @p key is read from @p chain. The
 *  server fails with an error of quern_tls_server_create(), also if @p chain is NULL.
 *
 *  It is a compound literal of C, valid until its block ends. For C++, or for any other setting,
 *  use quern_tls_layer(). */
#define QUERN_TLS_FILES(chain, key)                                                                \
    quern_tls_files_layer(&(quern_tls_files){.layer.start = NULL}, (chain), (key))

/** @cond INTERNAL */
typedef struct quern_tls_files {
    quern_stream_layer layer;
    quern_tls_certificate certificate;
} quern_tls_files;
QUERN_API const quern_stream_layer *quern_tls_files_layer(quern_tls_files *files, const char *chain,
                                                          const char *key);
/** @endcond */

/** What a handshake agreed on. The strings are valid until the stream is closed. */
typedef struct quern_tls_info {
    const char *version;      /**< Such as `"TLSv1.3"`. */
    const char *cipher;       /**< Such as `"TLS_AES_128_GCM_SHA256"`. */
    const char *protocol;     /**< The application protocol, or `""`. */
    const char *server_name;  /**< The name that the client sent, or `""`. */
    const char *peer_subject; /**< Of the peer's certificate, as in `"CN=alice"`, or `""`. */
    bool resumed;             /**< An earlier session was resumed. */
} quern_tls_info;

/** The facts of @p stream, which owns them; NULL unless it is an open TLS stream. Any thread. */
QUERN_API const quern_tls_info *quern_tls_stream_info(quern_handle *stream);

/** OpenSSL's `SSL` for @p stream, which owns it; NULL unless it is an open TLS stream. Use it only
 *  while no operation is pending on @p stream, and never to read, write or shut down. */
QUERN_API struct ssl_st *quern_tls_native(quern_handle *stream);

QUERN_END_DECLS

#endif
