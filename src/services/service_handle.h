/* Service handles: objects that have a libuv handle on the service thread, and operations that wait
 * for what it reports. Signal watches, child processes and file watches are service handles.
 *
 * The service thread records an event under the list's lock and then serves the waiters; a new wait
 * does the same from its side. Besides its operations' references, a service handle has one until
 * it is destroyed and lingers no more, and one while libuv is closing its handle. */
#ifndef SERVICES_SERVICE_HANDLE_H
#define SERVICES_SERVICE_HANDLE_H

#include "base/service.h"
#include "op/wait_list.h"
#include "stream/io.h"

struct service_handle;

/* All but `take` run on the service thread. */
struct service_handle_type {
    /* Initialises the handle and starts it. Returns a status. */
    int (*start)(struct service_handle *base, uv_loop_t *loop, const void *arguments);
    /* With the lock held. Gives `op` its result and status, or returns false if it must wait. */
    bool (*take)(void *base, quern_op *op);
    /* If set: shutdown has started cancelling. */
    void (*cancel)(struct service_handle *base);
    /* If set: the handle is about to be closed. */
    void (*stop)(struct service_handle *base);
};

/* Begins its allocation. */
struct service_handle {
    struct wait_list waiting;
    const struct service_handle_type *type;
    /* The service thread's own. */
    uv_handle_t *handle;
    bool is_running; /* It has started, and has not been retired. */
    bool destroyed;  /* Its owner has given it up. */
    bool lingers;    /* Its handle must stay open all the same. */
};

/* Starts a zeroed service handle, whose handle is `handle`. On failure it is freed. Returns a
 * status. */
int service_handle_start(quern_runtime *runtime, struct service_handle *base,
                         const struct service_handle_type *type, void *handle,
                         const void *arguments);

/* Starts an operation, whose `data` is `result`. `base` may be NULL. */
int service_handle_wait(struct service_handle *base, quern_op *op, void *result,
                        quern_executor *executor, quern_op_fn *done);

/* With the lock held, which it releases. Completes the waits that can be. */
void service_handle_serve_and_unlock(struct service_handle *base);

/* On the service thread. Closes a handle that has nothing more to report; the service handle stays.
 */
void service_handle_close_handle(struct service_handle *base, uv_handle_t *handle);

/* On the service thread. Clears `lingers`, which may close the handle. */
void service_handle_stop_lingering(struct service_handle *base);

/* `base` may be NULL. */
void service_handle_destroy(struct service_handle *base);

static inline struct service *service_handle_service(const struct service_handle *base) {
    return QUERN_CONTAINER_OF(base->waiting.resource.scheduler, struct io, scheduler)
        ->backend->service;
}

#endif
