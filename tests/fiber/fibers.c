#include "fibers.h"

#include "migrating.h"

#include <stdio.h>

static atomic_int failures;

int note_failure(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    atomic_fetch_add(&failures, 1);
    return QUERN_EIO;
}

bool fibers_migrate(void) {
    const char *setting = getenv("QUERN_TEST_FIBERS");
    return setting && strcmp(setting, "migrating") == 0;
}

void run_fiber_on(quern_executor *executor, quern_fiber_fn *run, void *argument) {
    quern_fiber *fiber;
    struct probe *join = new_probe();
    assert_ok(quern_fiber_spawn(executor, NULL, run, argument, &fiber));
    assert_ok(quern_fiber_join(&join->op, fiber, pool(), probe_done));
    int status = probe_wait(join);
    migrating_stop(executor);
    assert_int_equal(atomic_exchange(&failures, 0), 0);
    assert_ok(status);
}

void run_fiber(quern_fiber_fn *run, void *argument) {
    run_fiber_on(fibers_migrate() ? migrating_start(pool()) : pool(), run, argument);
}

int nap(uint64_t delay_ns) {
    quern_op op = {0};
    return QUERN_AWAIT(quern_sleep, &op, quern_current_executor(), delay_ns);
}

int join_fiber(quern_fiber *fiber) {
    quern_op op = {0};
    int status = QUERN_AWAIT(quern_fiber_join, &op, fiber, quern_current_executor());
    return status < 0 ? status : (int)op.bytes;
}

int return_argument(void *result) {
    return (int)(intptr_t)result;
}

int sleep_until_cancelled(void *counter) {
    int status = nap(NEVER_NS);
    if (counter)
        counter_add(counter);
    return status;
}
