/* Readiness by an event port, which both Solaris backends wait in. */
#ifndef SOLARIS_EVENT_PORT_H
#define SOLARIS_EVENT_PORT_H

#include "base/list.h"
#include "base/slab.h"
#include "stream/backend.h"

/* A socket's `endpoint->data`, and the cookie of its association. It is type-stable, so an event
 * that outlives its socket is at worst a spurious one for the next. */
struct association {
    struct transfer *last_receive; /* The aio backend's; only its submit and cancel use it. */
    /* The same backend's. The last send met ENOBUFS, so the next is a plain call. */
    atomic_bool is_short_of_buffers;
    struct link unwatched; /* Guarded by the port's lock. */

    /* Guarded by the lock, which also serialises the port's calls for this socket. */
    struct endpoint *endpoint; /* NULL once detached. */
    int descriptor;            /* The endpoint's, or a copy of a foreign one. */
    struct spin lock;
    uint8_t awaited; /* The event flags that have been promised. */

    atomic_bool may_have_input; /* A hint: either value is safe. */
};

/* The first field of both backends' structs. */
struct event_port {
    struct backend backend;
    int descriptor;
    atomic_bool woken; /* A wake-up is in the port, or on its way. */
    struct slab associations;

    /* Sockets that the port had no room for. The lock is taken after an association's. */
    struct spin lock;
    struct link refused;
    size_t refusals;   /* Since `refused` was last emptied. */
    struct link due;   /* Refused long enough ago to be tried again. */
    uint64_t retry_ns; /* When `refused` falls due; QUERN_FOREVER if that is not settled. */
};

/* These are the backend functions of the same names. */
int event_port_open(struct backend *backend, const quern_config *config, const char **step);
void event_port_close(struct backend *backend);
int event_port_attach(struct backend *backend, struct endpoint *endpoint);
void event_port_detach(struct backend *backend, struct endpoint *endpoint);
size_t event_port_poll(struct backend *backend, uint32_t queue, uint64_t deadline_ns,
                       struct event *events, size_t capacity);
void event_port_wake(struct backend *backend);

/* Answers a receive that would probably find nothing with QUERN_EAGAIN, and returns true. */
bool event_port_defer(struct backend *backend, struct request *request);

/* Follows the outcome of each request, and keeps the promise of a QUERN_EAGAIN. */
void event_port_conclude(struct backend *backend, struct request *request);

/* Does a request as posix_submit does, and concludes it. */
void event_port_submit(struct backend *backend, struct request *request);

#endif
