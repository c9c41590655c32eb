/** @file
 *  A server in one call.
 *
 *  @snippet fibers.c server.h */
#ifndef QUERN_SERVER_H
#define QUERN_SERVER_H

#include <quern/net.h>
#include <quern/transport.h>

QUERN_BEGIN_DECLS

/** Serves one client, on a fiber that runs on the client's strand and is named after its address.
 *
 *  Once it has returned, and what it left in its scope has ended, the server closes @p client. If
 *  it returned an error, the close resets the connection, so that the peer cannot mistake half a
 *  reply for a whole one. Otherwise the queued sends get a minute to go out, and the peer 2 s to
 *  end its side, unless quern_server_config::drain_ns runs out first. A function that stacks a
 *  stream of its own on @p client closes that itself. */
typedef int quern_client_fn(quern_handle *client, void *context);

/** How to set up a server. Only #serve is needed; zero means the default in the others. */
typedef struct quern_server_config {
    /** Runs for each client. */
    quern_client_fn *serve;
    /** Passed to #serve and the hooks. */
    void *context;
    /** The numeric address to listen on; 127.0.0.1 by default. */
    const char *host;
    /** The port; a free one by default. */
    int port;
    /** The most clients at once; 16,384 by default. Others wait in the listener's backlog. */
    uint32_t client_limit;
    /** A listener to use in place of #host and #port, such as a local one. Once the operation has
     *  started, the server closes it. */
    quern_handle *listener;
    /** Stacked on each connection before #serve runs. QUERN_TLS_FILES() or quern_tls_layer()
     *  gives TLS. */
    const quern_stream_layer *layer;
    /** Operations on a client time out when no byte has moved either way for this long; never by
     *  default. To drop a client that only listens, give its receive a timeout. Whatever this is,
     *  a TCP client is probed after a minute of silence (::QUERN_OPTION_KEEP_ALIVE_NS), so its
     *  operations fail if its host has gone. */
    uint64_t idle_timeout_ns;
    /** How long clients and handshakes may go on once accepting has stopped; 5 s by default. */
    uint64_t drain_ns;
    /** Runs once the server is listening. @p address is zeroed for a local listener. */
    void (*on_listen)(const quern_address *address, void *context);
    /** Runs for a client whose #layer or #serve failed, or for which no fiber could be made.
     *  @p client is its address, as text. It is "listener" for a failed accept, after which the
     *  server pauses and goes on. */
    void (*on_client_error)(const char *client, int status, void *context);
    /** If not NULL, a server that fails writes the cause here, as one line. For a certificate that
     *  cannot be used, that names the file. */
    char *error_text;
    /** The size of #error_text. */
    size_t error_text_size;
    /** Room to grow. Leave it zero. */
    uint64_t reserved[8];
} quern_server_config;

/** Starts a server on @p executor. If that is a strand, all clients share it. @p config is copied;
 *  what it points to must stay valid.
 *
 *  It runs until it is cancelled or the runtime drains. It then stops accepting, gives the clients
 *  quern_server_config::drain_ns to finish, and cancels the rest.
 *
 *  A client that only waits for its next request need not use up that time. Put that wait in the
 *  scope that this operation is in, with quern_op_set_scope(), and it is cancelled at once.
 *  @completion `op->status` is 0 once the server has stopped and all clients are closed. A server
 *  that cannot start gives an error of quern_listen() or quern_stream_layer::open, or
 *  `QUERN_EINVAL` for a bad host, port or listener. */
QUERN_API int quern_serve(quern_op *op, quern_executor *executor, const quern_server_config *config,
                          quern_op_fn *done);

QUERN_END_DECLS

#endif
