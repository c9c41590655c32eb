/* A whole program in one call. */
#include "sched/scheduler.h"

#include <quern/fiber.h>
#include <quern/signal.h>

enum {
    SIGNALS = 2
};

/* Returns the fiber's result. */
static int run_until_done(quern_executor *pool, quern_signal **signals, quern_fiber_fn *run,
                          void *argument) {
    quern_op join = {0}, waits[SIGNALS] = {{0}};
    quern_ticket ticket;
    quern_op_set_ticket(&join, &ticket);
    QUERN_START(quern_fiber_run, &join, pool, run, argument);
    for (int i = 0; i < SIGNALS; i++)
        QUERN_START(quern_signal_wait, &waits[i], signals[i], pool);
    int first = quern_await_any((quern_op *[]){&join, &waits[0], &waits[1]}, 1 + SIGNALS);
    for (int i = 0; i < SIGNALS; i++) {
        quern_signal_destroy(signals[i]);
        quern_await(&waits[i]);
    }
    quern_cancel(ticket);
    int status = quern_await(&join);
    return first < 0 ? first : status < 0 ? status : (int)join.bytes;
}

int quern_main(const quern_config *config, quern_fiber_fn *run, void *argument) {
    if (!run)
        return QUERN_EINVAL;
    if (current_scheduler || quern_current_executor())
        return QUERN_EDEADLK;
    quern_runtime *runtime;
    int status = quern_runtime_create(config, &runtime);
    if (status < 0)
        return status;
    quern_signal *signals[SIGNALS];
    status = quern_signal_create(runtime, QUERN_SIGINT, &signals[0]);
    if (status == 0)
        status = quern_signal_create(runtime, QUERN_SIGTERM, &signals[1]);
    if (status == 0)
        status = run_until_done(quern_pool(runtime), signals, run, argument);
    quern_runtime_destroy(runtime);
    return status;
}
