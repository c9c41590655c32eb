/* What sockets and files share: requests, and the ways in which their completion is told.
 *
 * A request is in its channel's list from its issue until its packet, callback or routine has been
 * delivered, and everything about it is guarded by the channel's lock. Its result is *published*,
 * to the OVERLAPPED and the event, at most once: when its packet is dequeued, or sooner if anything
 * else may be looking for it (an event, GetOverlappedResult, a cancel or a close). Afterwards the
 * OVERLAPPED is never touched, since the program may have freed it.
 *
 * Locks are taken in this order: a listener, another channel, those of wait.h. */
#ifndef COMPAT_CHANNEL_H
#define COMPAT_CHANNEL_H

#include "compat/io/port.h"
#include "compat/sync/wait.h"

#include <sys/uio.h>

struct socket;
struct request;

/* Does what can be done without blocking. Returns the result, or STATUS_PENDING. */
typedef NTSTATUS request_step(struct socket *socket, struct request *request);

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
    INLINE_VECTORS = 3
};

/* How the caller wants to hear of the result. All may be NULL. */
struct notice {
    OVERLAPPED *overlapped;
    LPWSAOVERLAPPED_COMPLETION_ROUTINE socket_routine;
    LPOVERLAPPED_COMPLETION_ROUTINE file_routine;
};

struct request {
    union {
        quern_task task;
        struct apc apc;
    };
    struct link in_channel, in_queue;
    struct channel *channel;
    struct notice notice;
    struct waitable *event;
    struct thread *thread; /* Held unless it is sure to outlive its thread. */
    DWORD thread_id;
    NTSTATUS status; /* STATUS_PENDING until it has finished. */
    size_t bytes;
    void *allocated; /* Freed with it. */
    bool no_packet, published;
    bool synchronous; /* Its issuer waits for it, and frees it. */
    bool eager;       /* It must advance though no thread waits on the port. */
    uint8_t direction;

    /* Of a socket. */
    NTSTATUS status_at_close;
    request_step *step;
    struct iovec *vectors; /* What is left to transfer. */
    size_t vector_count;
    DWORD flags;

    /* From here on it is not zeroed. */
    struct iovec inline_vectors[INLINE_VECTORS];
    union {
        struct {
            struct sockaddr *address;
            int *size;
        } from;
        struct {
            union address address;
            socklen_t size;
        } to;
        struct {
            struct socket *socket; /* Held. */
            DWORD local_size, remote_size;
        } accept;
        struct {
            int *descriptor;
            union address *peer;
        } accepted;
        struct {
            struct file *file; /* Held, or NULL. */
            uint64_t offset, left;
            struct iovec tail;
        } transmit;
        struct {
            quern_op op;
            quern_ticket ticket;
            bool needs_data;
        } file;
    };
};

/* Its calls are made with the lock held. */
struct channel_type {
    struct object_type object;
    /* Ends a pending request, now or soon, and leaves the others alone. */
    void (*cancel)(struct request *request, NTSTATUS status);
    /* Finishes the requests that can finish, and sees that the rest will. May be NULL. */
    void (*advance)(struct channel *channel);
    /* Makes a pending request eager. May be NULL. */
    void (*hurry)(struct request *request);
};

struct channel {
    struct object object;
    pthread_mutex_t lock;
    uv_cond_t changed;
    uint32_t sleepers;
    bool overlapped, closed, skips_success;
    /* While this is set, the next packet is put in `caught` for compat_deliver_and_unlock(). */
    bool catching;
    uint8_t spare_count;
    struct request *caught;
    struct link requests, spares;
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

/* The rest need the lock, and a reference to the channel besides those of its requests. */

/* Marks the channel closed, publishes what has finished and cancels the rest. */
void compat_channel_close(struct channel *channel);

NTSTATUS compat_request_begin(struct channel *channel, struct notice notice,
                              struct request **begun);

/* Ends the issuing call, given the result so far, and returns what that call is to report. It waits
 * for a synchronous request, for at most `timeout_ms`. `bytes` may be NULL. */
NTSTATUS compat_request_conclude(struct request *request, NTSTATUS status, DWORD timeout_ms,
                                 DWORD *bytes);

/* Ends a request that was pending. */
void compat_request_finish(struct request *request, NTSTATUS status);

void compat_request_publish(struct request *request);

/* From a task on the channel's port or pool: delivers a finished request, and unlocks. */
void compat_deliver_and_unlock(struct request *request);

#endif
