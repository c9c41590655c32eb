/* What sockets, pipes and files share: requests, and the ways in which their completion is told.
 *
 * A request is in one of its channel's two lists until it finishes, and so long everything about it
 * is guarded by the channel's lock. Its result is written to the OVERLAPPED as it finishes. The
 * OVERLAPPED is never touched afterwards, since the program may have freed it; the request lives on
 * only to carry its packet, callback or routine.
 *
 * Locks are taken in this order: a listener, another channel, those of wait.h. */
#ifndef COMPAT_CHANNEL_H
#define COMPAT_CHANNEL_H

#include "compat/io/port.h"
#include "compat/sync/wait.h"

struct socket;
struct request;

/* One step of a socket's request, given the result of the step before it. Returns the request's
 * result, or STATUS_PENDING if it has to wait. */
typedef NTSTATUS request_step(struct socket *socket, struct request *request, NTSTATUS status);

enum direction {
    INPUT,
    OUTPUT
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

enum {
    INLINE_SLICES = 3
};

/* How the caller wants to hear of the result. All may be NULL. */
struct notice {
    OVERLAPPED *overlapped;
    LPWSAOVERLAPPED_COMPLETION_ROUTINE socket_routine;
    LPOVERLAPPED_COMPLETION_ROUTINE file_routine;
    struct registered_request *registered; /* In place of the others. */
};

static inline bool notice_is_given(const struct notice *notice) {
    return notice->overlapped || notice->registered;
}

/* The low bit only says that no packet is wanted. */
static inline HANDLE event_of(const OVERLAPPED *overlapped) {
    return (HANDLE)((uintptr_t)overlapped->hEvent & ~(uintptr_t)1);
}

/* A thread in a blocking Winsock call, which runs its queued calls meanwhile. */
struct sleeper {
    struct thread *thread;
    bool woken; /* Guarded by the thread's lock. */
};

struct request {
    union {
        quern_task task;
        struct apc apc;
    };
    struct link in_channel, in_queue;
    struct channel *channel; /* Held. */
    struct notice notice;
    struct waitable *event;
    struct thread *thread; /* Held unless it is sure to outlive its thread. */
    struct sleeper *sleeper;
    DWORD thread_id;
    NTSTATUS status;        /* STATUS_PENDING until it has finished. */
    NTSTATUS cancel_status; /* Why it is being cancelled, if it is. */
    NTSTATUS status_at_close;
    size_t bytes;
    void *allocated, *joined; /* Freed with it. */
    bool no_packet;
    bool synchronous; /* Its issuer waits for it, and frees it. */
    uint8_t direction;

    /* The native operation that it waits for. */
    quern_op op;
    quern_ticket ticket;
    bool needs_cancel; /* Which compat_channel_settle() sees to, since that may unlock. */

    /* Of a socket. */
    bool counted;   /* In the socket's `pending`. */
    bool exclusive; /* It takes several operations, and no later request may come between them. */
    DWORD flags;
    request_step *step;
    quern_slice *slices; /* What is left to transfer. */
    size_t slice_count;

    /* From here on it is not zeroed. */
    quern_slice inline_slices[INLINE_SLICES];
    union {
        struct {
            quern_address peer; /* Of a send, its family is 0 for the connected one. */
            struct sockaddr *from;
            int *from_size;
        } datagram;
        struct {
            struct socket *socket; /* Held. */
            DWORD local_size, remote_size;
        } accept;
        struct connection *accepted;
        struct {
            struct piece *next, *end;
        } transmit;
        bool needs_data;   /* Of a file. */
        uint32_t frame[2]; /* Of a write to a pipe: its head. */
    };
};

struct channel_type {
    struct object_type object;
    /* With the lock held: ends this request and no other, now or soon, or sets `needs_cancel`. */
    void (*cancel)(struct request *request, NTSTATUS status);
};

struct channel {
    struct object object;
    pthread_mutex_t lock;
    /* When a request or close ends. A thread that waits only briefly keeps its port slot. */
    uv_cond_t changed;
    uint32_t closing; /* Native handles whose close has yet to complete. */
    bool overlapped, closed, skips_success, skips_signal;
    bool signalled;
    struct waitable *signal; /* Mirrors `signalled`, once the handle has been waited on. */
    struct link requests, cancelled;
    struct port *port;
    ULONG_PTR key;
    LPOVERLAPPED_COMPLETION_ROUTINE callback;
};

static inline const struct channel_type *compat_channel_type(const struct channel *channel) {
    return (const struct channel_type *)channel->object.type;
}

void *compat_channel_create(const struct channel_type *type, size_t size);
void compat_channel_destroy(struct object *object);

/* The open channel, held and locked; or NULL. */
void *compat_channel_lock(HANDLE handle, unsigned kinds);

/* Unlocks and releases. Returns `status`. */
NTSTATUS compat_channel_unlock(struct channel *channel, NTSTATUS status);

NTSTATUS compat_channel_associate(HANDLE handle, struct port *port, ULONG_PTR key,
                                  LPOVERLAPPED_COMPLETION_ROUTINE callback);

/* Cancels what the calling thread's exit cancels. */
void compat_cancel_for_exit(HANDLE handle);

/* An operation's status, waited for if `wait`; STATUS_OF(ERROR_IO_INCOMPLETE) if it has none. */
NTSTATUS compat_overlapped_result(HANDLE handle, OVERLAPPED *overlapped, DWORD *bytes, bool wait);

/* A reference to the event that stands for the handle in a wait, or NULL. */
struct waitable *compat_channel_signal(HANDLE handle);

/* Returns false if the deadline has passed. It may also return early. No lock may be held. */
bool compat_sleeper_sleep(struct sleeper *sleeper, uint64_t deadline_ns);
void compat_sleeper_wake(struct sleeper *sleeper);

/* The rest need the lock, and a reference to the channel besides those of its requests. */

/* Waits, unlocked, until the requests that have been cancelled have finished. */
void compat_channel_settle(struct channel *channel);

/* Marks the channel closed, cancels its requests, and waits until they have finished. */
void compat_channel_close(struct channel *channel);

/* Starts to close `native`. The caller keeps `op` until the channel's `closing` is 0. */
void compat_channel_close_native(struct channel *channel, quern_op *op, quern_handle *native);

NTSTATUS compat_request_begin(struct channel *channel, struct notice notice,
                              struct request **begun);

/* Ends the issuing call, given the result so far, and returns what that call is to report. It waits
 * for a synchronous request, for at most `timeout_ms`. `bytes` may be NULL. */
NTSTATUS compat_request_conclude(struct request *request, NTSTATUS status, DWORD timeout_ms,
                                 DWORD *bytes);

/* Counts `bytes` as transferred, and takes them off the front of its slices. */
void compat_request_consume(struct request *request, size_t bytes);

/* Ends a request that was pending. */
void compat_request_finish(struct request *request, NTSTATUS status);

/* Gives the result to the completion queue of Registered I/O. */
void compat_registered_complete(struct registered_request *request, NTSTATUS status, size_t bytes);

/* Does nothing if it has been cancelled already. On a socket, the caller must go on to
 * compat_channel_settle(), or cancel the ticket itself. */
void compat_request_cancel(struct request *request, NTSTATUS status);

#endif
