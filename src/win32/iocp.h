/* The state of the IOCP backend, which its files share. */
#ifndef WIN32_IOCP_H
#define WIN32_IOCP_H

#include "base/slab.h"
#include "stream/backend.h"

#include <uv.h>

struct iocp {
    struct backend backend;
    HANDLE port;
    /* The handle of Winsock's driver that the next socket will be polled through, or NULL; and how
     * many attachments use it already. */
    SRWLOCK driver_lock;
    HANDLE driver;
    unsigned driver_users;
    HANDLE timer;
    HANDLE timer_wait;
    _Atomic uint64_t timer_ns; /* What the timer is set to. */
    atomic_bool woken;         /* A wake-up packet is in the port. */
    bool can_transmit;         /* This edition of Windows is fit to use TransmitFile. */
    struct slab attachments;
    struct slab records;
    atomic_size_t records_out;
};

/* An endpoint's `data`. Its memory is type-stable, since a watch may end after the detach; and it
 * is given back with its locks free and its guarded fields empty. */
struct attachment {
    /* For sockets. */
    SOCKET base;           /* The socket beneath any layered provider. */
    bool drained;          /* The last receive came back short. */
    atomic_bool is_shared; /* Of a listener: it has been passed, to or from here. */
    int family;
    int protocol;
    atomic_uint keep_idle_seconds;
    LPFN_WSARECVMSG receive_message; /* Of a UDP socket. */
    /* These two stay with the attachment when it is given back. */
    HANDLE driver; /* What its socket is polled through, or NULL. */
    bool closes_driver;

    bool skips_port; /* A call that succeeds at once queues no packet. */

    /* Guarded by `lock`. */
    struct record *pending[2]; /* The record that a cancel is for, or NULL. */
    struct record *watch[2];   /* The record that will bring a readiness event, or NULL. */
    struct backlog *backlog;   /* Of a listener. */
    PTP_TIMER canceller[2];    /* Of a call that a thread is blocked in. */
    bool cancel_wanted[2];
    bool met_reset;
    struct spin lock;

    /* Transfers share it. What needs the file's size or position to stay put holds it alone. */
    SRWLOCK file_lock;
    uint8_t held_lock; /* A quern_lock_flags, guarded by `file_lock`. */
};

/* Returns a status. */
int iocp_join(struct iocp *iocp, HANDLE handle, bool skip_port);

static inline struct iocp *iocp_of(struct backend *backend) {
    return QUERN_CONTAINER_OF(backend, struct iocp, backend);
}

static inline HANDLE native_handle(const struct endpoint *endpoint) {
    return (HANDLE)endpoint->native;
}

static inline struct attachment *attachment_of(const struct endpoint *endpoint) {
    return endpoint->data;
}

#endif
