/* Sockets.
 *
 * The layer makes each descriptor, since Winsock binds it and sets its options before it is known
 * what it is for. Quern adopts it at the first transfer or accept. A call first tries to finish at
 * once, as on Windows. If it cannot, its request waits as a native operation, whose callback runs
 * on whichever thread did the transfer and finishes the request there. */
#ifndef COMPAT_SOCKET_H
#define COMPAT_SOCKET_H

#include "compat/io/channel.h"

#include <mswsock.h>

enum socket_state {
    SOCKET_IDLE,
    SOCKET_LISTENING,
    SOCKET_CONNECTING,
    SOCKET_CONNECTED
};

enum {
    KEPT_OPTIONS = 11
};

/* Options that were set, and so are to survive a change of descriptor or be inherited. */
struct options {
    unsigned given;
    int values[KEPT_OPTIONS];
    DWORD timeouts_ms[2];
};

/* What WSAEventSelect asked for. */
struct selection {
    struct waitable *event;
    unsigned asked, armed, happened;
    int errors[FD_CLOSE_BIT + 1];
};

struct socket {
    struct channel channel;
    int descriptor, family;
    quern_handle *native; /* Once it is not NULL, it owns the descriptor. */
    enum socket_state state;
    bool datagram, bound, nonblocking, ignores_refusals, is_for_registered_io;
    bool shut[2];
    bool lacks_context; /* Until SO_UPDATE_ACCEPT_CONTEXT or SO_UPDATE_CONNECT_CONTEXT. */
    bool drained;       /* The last receive took all that there was. */
    uint8_t misses;     /* Receives in a row that found nothing at once. */
    NTSTATUS failure;   /* Of the connection: every later transfer reports it. */
    NTSTATUS connect_failure;
    uint32_t pending[2];
    struct request *exclusive[2]; /* See request.exclusive. */
    struct link held[2];          /* The requests that are to start after it. */
    struct request *accept;       /* The AcceptEx that is to fill it. Changed under both locks. */
    uint64_t connected_ns;
    union address peer; /* Winsock still gives it once the connection is over. */
    struct request_queue *request_queue;
    struct readiness_watch *watch;
    struct selection *selection;
    struct link selects; /* The calls of select that wait for it. */
    struct options options;
};

/* address.c */
NTSTATUS compat_address_check(const struct socket *socket, const struct sockaddr *address,
                              int size);
socklen_t compat_address_size(int family);
quern_address compat_address_to_native(const struct sockaddr *address);
union address compat_address_from_native(const quern_address *native);

/* socket.c */
NTSTATUS compat_socket_absence(void); /* Why a handle could not be locked. */
/* Takes over `descriptor` and `native`, which may be NULL, even if it fails. */
struct socket *compat_socket_create(int descriptor, quern_handle *native, int family, bool datagram,
                                    bool overlapped);
SOCKET compat_socket_open(struct socket *socket);
/* The open socket, held and locked; or NULL. */
struct socket *compat_socket_lock(SOCKET handle);

/* Unlocks, and ends a Winsock call. */
static inline int compat_socket_leave(struct socket *socket, NTSTATUS status) {
    return compat_winsock_result(socket ? compat_channel_unlock(&socket->channel, status)
                                        : compat_socket_absence());
}

/* The same for transfers, options and control codes, whose success clears the last error. */
static inline int compat_socket_leave_clearing(struct socket *socket, NTSTATUS status) {
    WSASetLastError(0);
    return compat_socket_leave(socket, status);
}

/* The rest need the lock, unless they say otherwise. */

/* Its `peer` must have been set. */
void compat_socket_connected(struct socket *socket);
/* Sees that it has its native handle. */
NTSTATUS compat_socket_adopt(struct socket *socket);
/* Gives the socket another descriptor, and the native handle that owns that, if there is one. */
void compat_socket_replace(struct socket *socket, int descriptor, quern_handle *native);
/* Makes it unconnected again, with its options and port. */
NTSTATUS compat_socket_renew(struct socket *socket);
/* What a transfer reports for this result of a call. A stream remembers an error that ends it. */
NTSTATUS compat_socket_error(struct socket *socket, NTSTATUS status);

/* pending.c */
/* Calls `attempt` if no earlier request is pending, and if that is not enough takes the request's
 * step. Then it concludes the request. */
NTSTATUS compat_socket_issue(struct socket *socket, struct request *request, request_step *attempt,
                             DWORD *bytes);
/* Takes the request's step. Even if that finishes it, it is reported as pending. */
NTSTATUS compat_socket_issue_pending(struct socket *socket, struct request *request, DWORD *bytes);
/* The operation for a step to start, with compat_socket_resume() as its callback. */
quern_op *compat_socket_prepare(struct request *request, request_step *next);
quern_op_fn compat_socket_resume;
/* The result of a step that has started its operation with this status. */
static inline NTSTATUS compat_socket_started(int status) {
    return status < 0 ? compat_from_quern(status) : STATUS_PENDING;
}
/* Lets later requests go ahead as if this one had finished. */
void compat_socket_uncount(struct socket *socket, struct request *request);
void compat_socket_cancel(struct request *request, NTSTATUS status);

/* watch.c */
bool compat_socket_is_ready(const struct socket *socket, enum direction direction);
NTSTATUS compat_watch_create(struct socket *socket);
/* Has compat_socket_changed() called once the socket is ready in this direction. */
NTSTATUS compat_watch_arm(struct socket *socket, enum direction direction);
/* Starts a wait as the request's operation. */
NTSTATUS compat_watch_await_writable(struct socket *socket, struct request *request,
                                     request_step *next);
void compat_watch_close(struct socket *socket);

/* stream.c */
request_step compat_stream_try_receive;
request_step compat_stream_receive;
request_step compat_stream_try_send;
request_step compat_stream_send;
/* Looks at the next byte: 1, 0 at the end of a stream, or -1 with `*status`. */
int compat_socket_peek(struct socket *socket, NTSTATUS *status);

/* datagram.c */
request_step compat_datagram_try_receive;
request_step compat_datagram_receive;
request_step compat_datagram_try_send;
request_step compat_datagram_send;

/* The arguments of any call that sends or receives. */
struct socket_transfer {
    enum direction direction;
    const WSABUF *buffers;
    DWORD count, flags;
    struct notice notice;
    struct sockaddr *from;
    int *from_size;
    const struct sockaddr *to;
    int to_size;
};

/* transfer.c */
NTSTATUS compat_socket_start(struct socket *socket, struct socket_transfer *transfer, DWORD *bytes);
/* Why a transfer cannot be issued. */
NTSTATUS compat_socket_refusal(const struct socket *socket, enum direction direction);
void compat_request_set_buffer(struct request *request, void *data, size_t size);

/* registered.c */
extern const RIO_EXTENSION_FUNCTION_TABLE compat_registered_calls;
void compat_request_queue_close(struct socket *socket);

/* accept.c */
/* Without the lock: ends the AcceptEx that is to fill `socket`. */
void compat_accept_abort(struct socket *socket);

/* connection.c */
/* Ends the sending direction, and with TF_REUSE_SOCKET in the request's flags renews the socket. */
request_step compat_disconnect_step;
BOOL compat_connect_ex(SOCKET handle, const struct sockaddr *address, int size, PVOID data,
                       DWORD data_size, DWORD *bytes, LPOVERLAPPED overlapped);
BOOL compat_disconnect_ex(SOCKET handle, LPOVERLAPPED overlapped, DWORD flags, DWORD reserved);

/* transmit.c */
BOOL compat_transmit_packets(SOCKET handle, LPTRANSMIT_PACKETS_ELEMENT elements, DWORD count,
                             DWORD send_size, LPOVERLAPPED overlapped, DWORD flags);

/* option.c */
/* Gives `descriptor` the socket's own values of its options, and of those in `others`. */
void compat_options_carry(const struct socket *socket, int descriptor, unsigned others);
void compat_options_inherit(struct socket *socket, const struct options *from);
/* Takes the descriptor's setting of Nagle's delay as the program's choice. */
void compat_options_keep_delay(struct socket *socket);
/* Quern turns Nagle's delay off when it adopts a socket. This puts the program's choice back. */
void compat_options_restore_delay(const struct socket *socket);

/* select.c */
/* Tells WSAEventSelect and select that the socket may be ready for something else now. */
void compat_socket_changed(struct socket *socket);
/* Without the lock: waits until a receive would not. `timeout_ms` may be 0 for no limit. */
int compat_socket_await_input(SOCKET handle, DWORD timeout_ms);
void compat_selection_record(struct socket *socket, int bit, NTSTATUS status);
NTSTATUS compat_selection_set(struct socket *socket, struct waitable *event, unsigned events);

#endif
