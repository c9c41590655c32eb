/** @file
 *  UDP.
 *
 *  @snippet networking.c udp.h
 *
 *  An operation moves one datagram, which may be empty, unless it says otherwise. Those that are
 *  queued together go in one system call where the OS can, and on Linux a run of sends of one size
 *  to one peer passes through the kernel as one packet (GSO). An error, such as
 *  `QUERN_ECONNREFUSED` after an ICMP message on a connected socket, belongs to one operation and
 *  leaves the socket usable.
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

/** Starts sending a datagram to @p peer, which must stay valid; NULL means the connected peer.
 *  @completion `op->bytes` is @p size if it went. `op->status` is 0; `QUERN_EMSGSIZE` if it is too
 *  large; `QUERN_EDESTADDRREQ` if there is no peer; `QUERN_ECONNREFUSED`; `QUERN_ENETUNREACH`; or
 *  another error of the OS. */
QUERN_API int quern_send_to(quern_op *op, quern_handle *socket, const void *data, size_t size,
                            const quern_address *peer, quern_op_fn *done);

/** Starts receiving a datagram, and its source into @p peer unless that is NULL.
 *  @completion `op->bytes` is how many bytes were stored, and `op->flags` has ::QUERN_TRUNCATED if
 *  the datagram had more. `op->status` is 0; `QUERN_ECONNREFUSED` on a connected socket; or another
 *  error of the OS. */
QUERN_API int quern_receive_from(quern_op *op, quern_handle *socket, void *data, size_t size,
                                 quern_address *peer, quern_op_fn *done);

/** quern_receive_from() into a pooled buffer, as for quern_receive_pooled().
 *  @completion `op->buffer` is a pooled buffer, which you release, or NULL after a failure or an
 *  empty datagram. The rest is as for quern_receive_from(). */
QUERN_API int quern_receive_from_pooled(quern_op *op, quern_handle *socket, quern_address *peer,
                                        quern_op_fn *done);

/** The ECN field of an IP header (RFC 3168). */
typedef enum quern_ecn {
    QUERN_ECN_NONE, /**< Not-ECT: the sender does not use ECN. */
    QUERN_ECN_ECT1, /**< ECT(1). */
    QUERN_ECN_ECT0, /**< ECT(0). */
    QUERN_ECN_CE    /**< Congestion experienced. Only a router sets this. */
} quern_ecn;

/** What goes with datagrams, besides their data. Zero it before its first use. A message that was
 *  received can be passed as it is to send the reply. */
typedef struct quern_message {
    /** The source, or the destination. To send to the connected peer, leave it zeroed. */
    quern_address peer;
    /** This machine's address that they came to, or are to leave from, in the family of #peer. The
     *  port is not used. Zeroed, it lets the OS choose; a broadcast or a multicast leaves it so. */
    quern_address local;
    /** The data is datagrams of this size, of which the last may be shorter. 0 means that it is one
     *  datagram. */
    size_t segment_size;
    /** The ::quern_ecn to send with, which may not be ::QUERN_ECN_CE. A receive leaves it alone. */
    uint8_t ecn;
    /** The ::quern_ecn that they arrived with. */
    uint8_t received_ecn;
    /** Room to grow. Leave it zero. */
    uint64_t reserved[2];
} quern_message;

/** Starts sending @p data, of any size, as the datagrams that @p message describes. @p message must
 *  stay valid and unchanged. If a datagram fails, those behind it in @p data are not sent.
 *  @completion `op->bytes` is the total of the datagrams that went. `op->status` is as for
 *  quern_send_to(); `QUERN_EINVAL` if the addresses are of different families or the ECN may not be
 *  sent; or the OS's error if quern_message::local is not this machine's. */
QUERN_API int quern_send_message(quern_op *op, quern_handle *socket, const void *data, size_t size,
                                 const quern_message *message, quern_op_fn *done);

/** Like quern_receive_from(), but fills in @p message, which must stay valid. It takes one
 *  datagram, so quern_message::segment_size becomes 0.
 *  @completion As for quern_receive_from(). */
QUERN_API int quern_receive_message(quern_op *op, quern_handle *socket, void *data, size_t size,
                                    quern_message *message, quern_op_fn *done);

/** A buffer of this size holds any datagram, and any batch that the OS makes. */
#define QUERN_BATCH_SIZE 65535

/** Like quern_receive_message(), but takes one or more datagrams that have the same addresses and
 *  ECN, as the OS has coalesced them (GRO, on Linux).
 *
 *  A buffer smaller than ::QUERN_BATCH_SIZE costs a copy. It gets the whole datagrams that fit, and
 *  the rest wait for the next receive, of any kind. Only a datagram that does not fit by itself is
 *  cut, with ::QUERN_TRUNCATED.
 *
 *  The first call turns coalescing on for the life of the socket. If the socket has a second
 *  handle, as after it was passed to another process, start batches only once the older handle has
 *  stopped receiving.
 *  @completion `op->bytes` is the total of the datagrams, and quern_message::segment_size is the
 *  size of the first, even if that is the only one. The rest is as for quern_receive_from(). */
QUERN_API int quern_receive_batch(quern_op *op, quern_handle *socket, void *data, size_t size,
                                  quern_message *message, quern_op_fn *done);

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
