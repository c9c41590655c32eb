/** @file
 *  UDP.
 *
 *  Each operation moves one datagram, which may be empty. Those that are queued together go in one
 *  system call where the OS can. An error, such as `QUERN_ECONNREFUSED` after an ICMP message on a
 *  connected socket, belongs to one operation and leaves the socket usable.
 *
 *  quern_receive(), quern_receive_pooled(), quern_send() and quern_send_vectored() work on these
 *  sockets too, the last two once they are connected. */
#ifndef QUERN_UDP_H
#define QUERN_UDP_H

#include <quern/net.h>

QUERN_BEGIN_DECLS

/** In quern_op::flags: the datagram was larger than the buffer, and the rest of it is lost. */
#define QUERN_TRUNCATED 1u

/** Opens a socket bound to @p address; port 0 picks a free one. @p config may be NULL. With
 *  quern_socket_config::reuse_port, several may receive one multicast group. Any thread.
 *  @return 0, or an error of quern_listen(). */
QUERN_API int quern_udp_open(quern_executor *executor, const quern_address *address,
                             const quern_socket_config *config, quern_handle **socket);

/** Makes @p peer the only source, and the default destination. Any thread.
 *  @return 0; `QUERN_ENOTSUP` if it is not a UDP socket; `QUERN_ECLOSED`; or the OS's error. */
QUERN_API int quern_udp_connect(quern_handle *socket, const quern_address *peer);

/** Starts sending a datagram to @p peer, which must stay valid; NULL means the connected peer. One
 *  that is too large fails with `QUERN_EMSGSIZE`. */
QUERN_API int quern_send_to(quern_op *op, quern_handle *socket, const void *data, size_t size,
                            const quern_address *peer, quern_op_fn *done);

/** Starts receiving a datagram, and its source into @p peer unless that is NULL. */
QUERN_API int quern_receive_from(quern_op *op, quern_handle *socket, void *data, size_t size,
                                 quern_address *peer, quern_op_fn *done);

/** quern_receive_from() into a pooled buffer, as for quern_receive_pooled(). */
QUERN_API int quern_receive_from_pooled(quern_op *op, quern_handle *socket, quern_address *peer,
                                        quern_op_fn *done);

/** Joins a multicast group on an interface, which is named by its IPv4 address or by the scope of
 *  an IPv6 one; NULL lets the OS choose. Any thread. Errors are those of quern_udp_connect(). */
QUERN_API int quern_multicast_join(quern_handle *socket, const quern_address *group,
                                   const quern_address *via);

/** Undoes quern_multicast_join(). */
QUERN_API int quern_multicast_leave(quern_handle *socket, const quern_address *group,
                                    const quern_address *via);

/** Chooses the interface, named as for quern_multicast_join(), that multicasts leave by. */
QUERN_API int quern_multicast_via(quern_handle *socket, const quern_address *via);

QUERN_END_DECLS

#endif
