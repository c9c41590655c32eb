/* Registered I/O: a socket's ordinary requests, whose results go to a completion queue.
 *
 * Buffers, completion queues and request queues are named by handles, so a stale one is refused. A
 * request queue has the handle of its socket. A socket's lock is taken before a completion queue's.
 */
#ifndef COMPAT_REGISTERED_H
#define COMPAT_REGISTERED_H

#include "compat/io/socket.h"

struct completion_queue {
    struct object object;
    /* Fixed. */
    RIO_NOTIFICATION_COMPLETION notification; /* Its type is 0 if it is only polled. */
    struct object *notified;                  /* The event or port, held. */

    pthread_mutex_t lock;
    struct link results;
    DWORD size, reserved; /* The second is the sum of its request queues' limits. */
    DWORD notifying;      /* Results without RIO_MSG_DONT_NOTIFY. */
    bool armed, closed;
};

/* Held by its socket, and by each of its requests until the result has been taken. */
struct request_queue {
    struct object object;
    void *context;
    struct {
        struct completion_queue *queue; /* Held. */
        DWORD limit;                    /* Guarded by the socket's lock. */
        atomic_uint outstanding;
    } sides[2];
};

struct registered_request {
    struct link in_results;
    struct request_queue *queue;
    enum direction direction;
    bool notifies;
    int from_size;
    RIORESULT result;
};

/* registered_queue.c */
RIO_CQ compat_completion_queue_create(DWORD size, PRIO_NOTIFICATION_COMPLETION notification);
void compat_completion_queue_close(RIO_CQ handle);
BOOL compat_completion_queue_resize(RIO_CQ handle, DWORD size);
ULONG compat_completion_queue_take(RIO_CQ handle, PRIORESULT results, ULONG capacity);
INT compat_completion_queue_notify(RIO_CQ handle);
/* Changes a reservation. Returns false if there is no room for that. */
bool compat_completion_queue_reserve(struct completion_queue *queue, DWORD before, DWORD after);
void compat_registered_free(struct registered_request *request);

#endif
