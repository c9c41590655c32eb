/** @file
 *  Addresses and TCP.
 *
 *  @snippet networking.c net.h */
#ifndef QUERN_NET_H
#define QUERN_NET_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** The version of IP. */
typedef enum quern_family {
    QUERN_IPV4 = 4, /**< IPv4. */
    QUERN_IPV6 = 6  /**< IPv6. */
} quern_family;

/** An IP address and a port: a plain value, the same on every OS. */
typedef struct quern_address {
    uint16_t family;   /**< A ::quern_family. */
    uint16_t port;     /**< In host byte order. */
    uint32_t scope;    /**< The interface of a link-local IPv6 address, or 0. */
    uint8_t bytes[16]; /**< In network byte order; IPv4 uses the first four. */
} quern_address;

/** Enough room for any text from quern_address_format(). */
#define QUERN_ADDRESS_TEXT_SIZE 72

/** Reads a numeric IPv4 or IPv6 address, such as `127.0.0.1`, `::1`, `[::1]` or `fe80::1%2`.
 *  A NULL @p host means 127.0.0.1. Any thread.
 *  @return 0, or `QUERN_EINVAL` if @p host is no such address or @p port is not 0 to 65535. */
QUERN_API int quern_address_parse(quern_address *address, const char *host, long port);

/** Writes @p address as `127.0.0.1:80` or `[::1]:80`. Any thread.
 *  @return @p text. */
QUERN_API char *quern_address_format(const quern_address *address,
                                     char text[QUERN_ADDRESS_TEXT_SIZE]);

/** What a ::quern_socket_fn is given where the OS has no socket: in the simulator, and for a local
 *  stream on Windows. */
#define QUERN_NO_SOCKET ((quern_native)-1)

/** Sets options of a new @p socket, after Quern has set its own and before it binds or connects.
 *  @p address is what the socket will listen on or connect to, or NULL for a local one. The socket
 *  stays Quern's: do not close it, or make it blocking.
 *
 *  It runs inside the call that makes the socket. For quern_connect_by_name() it runs on a worker,
 *  once for each address that is tried. It does not run for accepted sockets.
 *  @return 0; or a negative ::quern_status, with which the call or the attempt then fails. */
typedef int quern_socket_fn(quern_native socket, const quern_address *address, void *context);

/** How to set up a socket before it listens or connects. Zero means the default. */
typedef struct quern_socket_config {
    /** For a connect, the local address to bind first. */
    const quern_address *local;
    /** For a listener, how many connections may wait. The default is the OS's most. */
    uint32_t backlog;
    /** The kernel's send buffer, in bytes. Accepted sockets inherit it. */
    uint32_t send_buffer;
    /** The kernel's receive buffer, in bytes. Accepted sockets inherit it. */
    uint32_t receive_buffer;
    /** Let several listeners share the port (`SO_REUSEPORT`); `QUERN_ENOTSUP` if the OS cannot. */
    bool reuse_port;
    /** An IPv6 listener takes IPv4 clients too, unless this is set. */
    bool ipv6_only;
    /** Sets options that Quern does not wrap, and that must come before the bind or connect. */
    quern_socket_fn *configure;
    /** Passed to #configure. */
    void *context;
    /** Room to grow. Leave it zero. */
    uint64_t reserved[4];
} quern_socket_config;

/** Listens for TCP connections on @p address; port 0 picks a free one. @p config may be NULL.
 *  Close the listener with quern_close(). Any thread.
 *  @return 0; `QUERN_EADDRINUSE`; `QUERN_EACCES`; `QUERN_EINVAL`; `QUERN_EFORKED`; or another
 *  error of the OS. */
QUERN_API int quern_listen(quern_executor *executor, const quern_address *address,
                           const quern_socket_config *config, quern_handle **listener);

/** Starts accepting one connection, whose callbacks will run on @p executor. NULL gives it a strand
 *  of its own, on the same executor as the listener's. @p done runs on the listener's strand.
 *
 *  When descriptors or memory run out it pauses and tries again, and it skips connections that died
 *  while they waited.
 *  @completion `op->opened` is the new stream, which you close, or NULL after a failure.
 *  `op->status` is 0; `QUERN_ECANCELED` once the runtime drains; or another error of the OS. */
QUERN_API int quern_accept(quern_op *op, quern_handle *listener, quern_executor *executor,
                           quern_op_fn *done);

/** Starts a TCP connection whose callbacks, @p done first, run on @p executor. @p address and
 *  @p config, which may be NULL, are copied.
 *  @completion `op->opened` is the new stream, which you close, or NULL after a failure.
 *  `op->status` is 0; `QUERN_ECONNREFUSED`; `QUERN_ETIMEDOUT`; `QUERN_ENETUNREACH`;
 *  `QUERN_EHOSTUNREACH`; `QUERN_EMFILE`; an error of quern_socket_config::configure; or another
 *  error of the OS. */
QUERN_API int quern_connect(quern_op *op, quern_executor *executor, const quern_address *address,
                            const quern_socket_config *config, quern_op_fn *done);

/** Takes over a connected or listening stream socket, or a UDP one, and makes it non-blocking and
 *  close-on-exec. On failure it is still the caller's. Any thread.
 *  @return 0; `QUERN_ENOTSOCK`; `QUERN_EBADF`; `QUERN_ENOTSUP`; `QUERN_ENOMEM`; `QUERN_EFORKED`. */
QUERN_API int quern_socket_adopt(quern_executor *executor, quern_native socket,
                                 quern_handle **handle);

/** The address that @p socket is bound to. Any thread.
 *  @return 0; `QUERN_ECLOSED`; `QUERN_ENOTSOCK`; `QUERN_EAFNOSUPPORT`; or the OS's error. */
QUERN_API int quern_local_address(quern_handle *socket, quern_address *address);

/** The address of the peer of @p socket. Any thread.
 *  @return 0; `QUERN_ENOTCONN`; or an error of quern_local_address(). */
QUERN_API int quern_peer_address(quern_handle *socket, quern_address *address);

QUERN_END_DECLS

#endif
