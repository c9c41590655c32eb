/* When a timed wait is rounded down to whole milliseconds, as libuv's is on Windows. The linker
 * sends the runtime's waits here. */
#include "harness.h"

enum {
    TASKS = 200000,
    SHORTEST_REST_NS = 20000
};

static atomic_bool rounding;
static atomic_size_t waits_of_no_time;

int __real_uv_cond_timedwait(uv_cond_t *condition, uv_mutex_t *mutex, uint64_t timeout_ns);
int __wrap_uv_cond_timedwait(uv_cond_t *condition, uv_mutex_t *mutex, uint64_t timeout_ns);

int __wrap_uv_cond_timedwait(uv_cond_t *condition, uv_mutex_t *mutex, uint64_t timeout_ns) {
    if (!atomic_load(&rounding) || this_role() != QUERN_THREAD_BLOCKING ||
        timeout_ns >= QUERN_MILLISECOND)
        return __real_uv_cond_timedwait(condition, mutex, timeout_ns);
    atomic_fetch_add(&waits_of_no_time, 1);
    uv_mutex_unlock(mutex);
    uv_mutex_lock(mutex);
    return UV_ETIMEDOUT;
}

static void stop_rounding(void *argument) {
    (void)argument;
    atomic_store(&rounding, false);
}

struct relay {
    quern_task task;
    quern_executor *executor;
    struct counter runs;
};

static void run_again(quern_task *task) {
    struct relay *relay = QUERN_CONTAINER_OF(task, struct relay, task);
    if (counter_add(&relay->runs) < TASKS)
        (void)quern_post(task, relay->executor, run_again);
}

/* A slower machine only raises the limit. */
TEST(a_blocking_thread_that_stands_by_does_not_spin_on_coarse_waits) {
    start_runtime((quern_config){.blocking_threads = 2, .thread_linger_ns = NEVER_NS});
    defer(stop_rounding, NULL);
    atomic_store(&rounding, true);
    struct relay *relay = NEW(struct relay);
    relay->executor = quern_blocking_pool(runtime());
    uint64_t start_ns = uv_hrtime();
    assert_ok(quern_post(&relay->task, relay->executor, run_again));
    assert_reaches(&relay->runs, TASKS);
    size_t waits = atomic_load(&waits_of_no_time);
    assert_in_range(waits, 0, 1 + (uv_hrtime() - start_ns) / SHORTEST_REST_NS);
}
