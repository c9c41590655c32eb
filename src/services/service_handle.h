/* Residents: objects that have a libuv handle on the service thread, and operations that wait for
 * what it reports. Signal watches, child processes and file watches are residents.
 *
 * The service thread records an event under the list's lock and then serves the waiters; a new wait
 * does the same from its side. Besides its operations' references, a resident has one until it
 * is destroyed and lingers no more, and one while libuv is closing its handle. */
#ifndef SERVICES_SERVICE_HANDLE_H
#define SERVICES_SERVICE_HANDLE_H

#include "base/service.h"
#include "op/wait_list.h"
#include "stream/io.h"

struct resident;

/* All but `take` run on the service thread. */
struct resident_type {
    /* Initialises the handle and starts it. Returns a status. */
    int (*start)(struct resident *resident, uv_loop_t *loop, const void *arguments);
    /* With the lock held. Gives `op` its result and status, or returns false if it must wait. */
    bool (*take)(struct resident *resident, quern_op *op);
    /* If set: shutdown has started cancelling. */
    void (*cancel)(struct resident *resident);
    /* If set: the handle is about to be closed. */
    void (*stop)(struct resident *resident);
};

/* Begins its allocation. */
struct resident {
    struct wait_list waiting;
    const struct resident_type *type;
    /* The service thread's own. */
    uv_handle_t *handle;
    struct link link;
    bool destroyed; /* Its owner has given it up. */
    bool lingers;   /* Its handle must stay open all the same. */
};

/* Starts a zeroed resident, whose handle is `handle`. On failure it is freed. Returns a status. */
int resident_start(quern_runtime *runtime, struct resident *resident,
                   const struct resident_type *type, void *handle, const void *arguments);

/* Starts an operation, whose `data` is `result`. `resident` may be NULL. */
int resident_wait(struct resident *resident, quern_op *op, void *result, quern_executor *executor,
                  quern_op_fn *done);

/* With the lock held, which it releases. Completes the waits that can be. */
void resident_serve_and_unlock(struct resident *resident);

/* On the service thread. Closes a handle that has nothing more to report; the resident stays. */
void resident_close_handle(struct resident *resident);

/* On the service thread. Clears `lingers`, which may close the handle. */
void resident_stop_lingering(struct resident *resident);

/* `resident` may be NULL. */
void resident_destroy(struct resident *resident);

static inline struct service *resident_service(const struct resident *resident) {
    return QUERN_CONTAINER_OF(resident->waiting.resource.scheduler, struct io, scheduler)
        ->backend->service;
}

#endif
