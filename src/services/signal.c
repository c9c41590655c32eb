/* Signal watches. */
#include "services/signal.h"

#include "base/status.h"
#include "services/service_handle.h"
#include "services/signal_hook.h"

#include <quern/signal.h>
#include <signal.h>

struct quern_signal {
    struct service_handle base;
    struct signal_hook hook;
    size_t reported_by_libuv; /* The service thread's own. */
    /* Guarded by the service handle's lock. */
    size_t taken; /* How many of the hook's arrivals have been given to waits. */
    bool woken;
    /* Only in a simulation, where the service thread and the OS take no part. */
    int simulated_number;
    int simulated_failure;
};

static quern_signal *watch_of(struct service_handle *base) {
    return QUERN_CONTAINER_OF(base, quern_signal, base);
}

static void serve(uv_async_t *waker) {
    quern_signal *watch = QUERN_CONTAINER_OF(waker, quern_signal, hook.waker);
    spin_lock(&watch->base.waiting.lock);
    watch->woken = true;
    service_handle_serve_and_unlock(&watch->base);
}

/* libuv's report is a new arrival only if the hook has not counted it already. */
static void note_report(uv_signal_t *handle, int number) {
    (void)number;
    quern_signal *watch = QUERN_CONTAINER_OF(handle, quern_signal, hook.shared);
    if (watch->reported_by_libuv++ != atomic_load(&watch->hook.arrivals))
        return;
    atomic_fetch_add(&watch->hook.arrivals, 1);
    serve(&watch->hook.waker);
}

static int start(struct service_handle *base, uv_loop_t *loop, const void *number) {
    struct signal_hook *hook = &watch_of(base)->hook;
    int status = status_from_uv(uv_async_init(loop, &hook->waker, serve));
    if (status == 0)
        status = status_from_uv(uv_signal_init(loop, &hook->shared));
    return status < 0 ? status : signal_hook_start(hook, note_report, *(const int *)number);
}

/* It waits for the service thread, which may be in the handler with an earlier signal. */
static bool take(void *base, quern_op *op) {
    quern_signal *watch = watch_of(base);
    op->bytes = watch->woken ? atomic_load(&watch->hook.arrivals) - watch->taken : 0;
    watch->taken += op->bytes;
    watch->woken = false;
    op->status = op->bytes != 0 ? 0 : watch->simulated_failure;
    return op->bytes != 0 || op->status < 0;
}

/* The hook's second handle keeps the watch allocated until libuv has closed it. */
static void stop(struct service_handle *base) {
    struct signal_hook *hook = &watch_of(base)->hook;
    signal_hook_stop(hook);
    if (hook->shared.loop)
        service_handle_close_handle(base, (uv_handle_t *)&hook->shared);
}

static const struct resource_type simulated_type = {.free = wait_list_free};

/* NULL for any other resource. */
static quern_signal *simulated_watch(struct resource *resource) {
    return resource->type == &simulated_type
               ? QUERN_CONTAINER_OF(resource, quern_signal, base.waiting.resource)
               : NULL;
}

static bool simulate_arrival(struct resource *resource, void *number) {
    quern_signal *watch = simulated_watch(resource);
    if (!watch || watch->base.destroyed || watch->simulated_number != *(int *)number)
        return false;
    atomic_fetch_add(&watch->hook.arrivals, 1);
    serve(&watch->hook.waker);
    return true;
}

bool signals_simulate_arrival(struct scheduler *scheduler, int number) {
    return resources_visit(scheduler, false, simulate_arrival, &number);
}

static bool simulate_failure(struct resource *resource, void *status) {
    quern_signal *watch = simulated_watch(resource);
    if (watch) {
        watch->simulated_failure = *(int *)status;
        serve(&watch->hook.waker);
    }
    return false;
}

void signals_simulate_failure(struct scheduler *scheduler, int status) {
    resources_visit(scheduler, false, simulate_failure, &status);
}

/* Returning from the handler of a fault only repeats the fault. */
static bool can_be_watched(int number) {
    return number > 0 && number != QUERN_SIGKILL && number != SIGSEGV && number != SIGILL &&
           number != SIGFPE;
}

int quern_signal_create(quern_runtime *runtime, int number, quern_signal **watch) {
    static const struct service_handle_type type = {.start = start, .take = take, .stop = stop};
    int status = watch && can_be_watched(number) ? runtime_check(runtime) : QUERN_EINVAL;
    if (status < 0)
        return status;
    quern_signal *created = memory_zeroed(scheduler_of(runtime)->allocator, sizeof *created);
    if (!created)
        return QUERN_ENOMEM;
    if (current_simulator) {
        created->base.type = &type;
        created->simulated_number = number;
        resource_add(&created->base.waiting.resource, &simulated_type, scheduler_of(runtime));
    } else {
        status =
            service_handle_start(runtime, &created->base, &type, &created->hook.waker, &number);
    }
    if (status == 0)
        *watch = created;
    return status;
}

int quern_signal_wait(quern_op *op, quern_signal *watch, quern_executor *executor,
                      quern_op_fn *done) {
    return service_handle_wait(watch ? &watch->base : NULL, op, NULL, executor, done);
}

void quern_signal_destroy(quern_signal *watch) {
    if (watch && watch->simulated_number != 0) {
        watch->base.destroyed = true;
        spin_lock(&watch->base.waiting.lock);
        wait_list_finish_all(&watch->base.waiting, QUERN_ECLOSED);
        resource_release(&watch->base.waiting.resource);
    } else if (watch) {
        service_handle_destroy(&watch->base);
    }
}
