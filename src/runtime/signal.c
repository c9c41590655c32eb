/* Signal watches. */
#include "base/signal_hook.h"
#include "base/status.h"
#include "runtime/resident.h"

#include <quern/signal.h>
#include <signal.h>

struct quern_signal {
    struct resident resident;
    struct signal_hook hook;
    size_t arrivals; /* Guarded by the resident's lock. */
};

static quern_signal *watch_of(struct resident *resident) {
    return QUERN_CONTAINER_OF(resident, quern_signal, resident);
}

static void note_arrival(uv_signal_t *handle, int number) {
    (void)number;
    quern_signal *watch = QUERN_CONTAINER_OF(handle, quern_signal, hook.handle);
    spin_lock(&watch->resident.waiting.lock);
    watch->arrivals += watch->arrivals != SIZE_MAX;
    resident_serve_and_unlock(&watch->resident);
}

static int start(struct resident *resident, uv_loop_t *loop, const void *number) {
    struct signal_hook *hook = &watch_of(resident)->hook;
    int status = status_from_uv(uv_signal_init(loop, &hook->handle));
    return status < 0 ? status : signal_hook_start(hook, note_arrival, *(const int *)number);
}

static bool take(struct resident *resident, quern_op *op) {
    quern_signal *watch = watch_of(resident);
    op->bytes = watch->arrivals;
    watch->arrivals = 0;
    return op->bytes != 0;
}

static void stop(struct resident *resident) {
    signal_hook_stop(&watch_of(resident)->hook);
}

/* Returning from the handler of a fault only repeats the fault. */
static bool can_be_watched(int number) {
    return number > 0 && number != QUERN_SIGKILL && number != SIGSEGV && number != SIGILL &&
           number != SIGFPE;
}

int quern_signal_create(quern_runtime *runtime, int number, quern_signal **watch) {
    static const struct resident_type type = {.start = start, .take = take, .stop = stop};
    int status = watch && can_be_watched(number) ? runtime_check(runtime) : QUERN_EINVAL;
    if (status < 0)
        return status;
    quern_signal *created = memory_zeroed(&runtime->config.allocator, sizeof *created);
    if (!created)
        return QUERN_ENOMEM;
    status = resident_start(runtime, &created->resident, &type, &created->hook.handle, &number);
    if (status == 0)
        *watch = created;
    return status;
}

int quern_signal_wait(quern_op *op, quern_signal *watch, quern_executor *executor,
                      quern_op_fn *done) {
    return resident_wait(watch ? &watch->resident : NULL, op, NULL, executor, done);
}

void quern_signal_destroy(quern_signal *watch) {
    resident_destroy(watch ? &watch->resident : NULL);
}
