/* Sockets.
 *
 * The layer owns each descriptor and makes the non-blocking calls itself, under the socket's lock;
 * Quern only says when to try again. So a cancel or a close takes effect before it returns, as
 * programs expect, whether or not any thread is waiting on the port.
 *
 * Requests wait in a queue for each direction. A receive whose only notice is a packet waits on the
 * port itself, and is carried out by the thread that dequeues it. All others are eager: they wait
 * on the pool. */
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

enum readiness_kind {
    READABLE_ON_PORT,
    READABLE_ON_POOL,
    WRITABLE_ON_POOL,
    READINESS_KINDS
};

enum {
    KEPT_OPTIONS = 10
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

/* A step's answer: the request has left its queue, but has not finished. */
#define STATUS_MOVED ((NTSTATUS)0x104)

struct socket {
    struct channel channel;
    int descriptor, family;
    enum socket_state state;
    bool datagram, bound, nonblocking, ignores_refusals;
    bool shut[2];
    bool lacks_context; /* Until SO_UPDATE_ACCEPT_CONTEXT or SO_UPDATE_CONNECT_CONTEXT. */
    bool drained;       /* The last receive took all that there was. */
    uint8_t misses;     /* Receives in a row that found nothing at once. */
    NTSTATUS failure;   /* Of the connection: every later transfer reports it. */
    NTSTATUS connect_failure;
    uint32_t eager_inputs;
    struct link queues[2];
    struct watch *watch;
    bool waiting[READINESS_KINDS];
    quern_op waits[READINESS_KINDS];
    struct request *accept; /* The AcceptEx that is to fill it. Changed under both locks. */
    uint64_t connected_ns;
    struct selection *selection;
    struct options options;
};

/* socket.c */
NTSTATUS compat_socket_absence(void); /* Why a handle could not be locked. */
/* Takes over `descriptor`, even if it fails. The socket has no handle yet. */
struct socket *compat_socket_create(int descriptor, int family, bool datagram, bool overlapped);
SOCKET compat_socket_open(struct socket *socket);
NTSTATUS compat_address_check(const struct socket *socket, const struct sockaddr *address,
                              int size);
socklen_t compat_address_size(int family);

static inline struct socket *compat_socket_lock(SOCKET handle) {
    return compat_channel_lock((HANDLE)handle, KIND_SOCKET);
}

/* Unlocks, and ends a Winsock call. */
static inline int compat_socket_leave(struct socket *socket, NTSTATUS status) {
    return compat_winsock_result(socket ? compat_channel_unlock(&socket->channel, status)
                                        : compat_socket_absence());
}

/* The rest need the lock, unless they say otherwise. */

void compat_socket_connected(struct socket *socket);
/* Gives the socket another descriptor. */
void compat_socket_replace(struct socket *socket, int descriptor);
/* Makes it unconnected again, with its options and port. */
NTSTATUS compat_socket_renew(struct socket *socket);
/* The status for an errno of a transfer. A stream remembers one that ends it. */
NTSTATUS compat_socket_error(struct socket *socket, int error);

/* readiness.c */
void compat_socket_dequeue(struct socket *socket, struct request *request);
/* Tries the request at once if it is next, and otherwise queues it; then concludes it. */
NTSTATUS compat_socket_issue(struct socket *socket, struct request *request, DWORD *bytes);
/* Queues the request, which even if it can finish at once is reported as pending. */
NTSTATUS compat_socket_issue_pending(struct socket *socket, struct request *request, DWORD *bytes);
void compat_socket_advance(struct socket *socket);
/* Starts the waits that are needed. */
void compat_socket_arm(struct socket *socket);
/* Afterwards the descriptor may be closed. */
void compat_socket_unwatch(struct socket *socket);
bool compat_socket_is_ready(const struct socket *socket, enum direction direction);

/* transfer.c */
request_step compat_send_step;
NTSTATUS compat_socket_transfer(struct socket *socket, enum direction direction, WSABUF buffer,
                                struct notice notice, DWORD *bytes);
/* Why a transfer cannot be issued. */
NTSTATUS compat_socket_refusal(const struct socket *socket, enum direction direction);
/* Looks at the next byte: 1, 0 at the end of a stream, or -1 with `*status`. */
int compat_socket_peek(struct socket *socket, NTSTATUS *status);
void compat_request_set_buffer(struct request *request, void *data, size_t size);

/* accept.c */
request_step compat_accept_step;
void compat_accept_cancel(struct request *request);
/* Without the lock: moves on the AcceptEx that is to fill `socket`, or ends it. */
void compat_accept_continue(struct socket *socket, bool abort);

/* connection.c */
request_step compat_connect_step;
/* Ends the sending direction, and with TF_REUSE_SOCKET in the request's flags renews the socket. */
request_step compat_disconnect_step;
BOOL compat_connect_ex(SOCKET handle, const struct sockaddr *address, int size, PVOID data,
                       DWORD data_size, DWORD *bytes, LPOVERLAPPED overlapped);
BOOL compat_disconnect_ex(SOCKET handle, LPOVERLAPPED overlapped, DWORD flags, DWORD reserved);

/* transmit.c */
request_step compat_transmit_step;

/* option.c */
/* Gives `descriptor` the socket's own values of its options, and of those in `others`. */
void compat_options_carry(const struct socket *socket, int descriptor, unsigned others);
void compat_options_inherit(struct socket *socket, const struct options *from);

/* select.c */
/* Records what has happened, and says in which directions to go on looking. */
void compat_selection_update(struct socket *socket, bool wanted[2]);
void compat_selection_record(struct socket *socket, int bit, NTSTATUS status);
void compat_selection_rearm(struct socket *socket, unsigned events);
NTSTATUS compat_selection_set(struct socket *socket, struct waitable *event, unsigned events);

#endif
