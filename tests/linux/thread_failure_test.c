/* When threads cannot be started. The linker sends the runtime's one way to start them here. */
#include "connection.h"

/* How many more threads may start; negative for any number. */
static atomic_int threads_allowed = -1;
static struct counter refusals;

int __real_uv_thread_create_ex(uv_thread_t *, const uv_thread_options_t *, uv_thread_cb, void *);
int __wrap_uv_thread_create_ex(uv_thread_t *thread, const uv_thread_options_t *options,
                               uv_thread_cb run, void *argument);

int __wrap_uv_thread_create_ex(uv_thread_t *thread, const uv_thread_options_t *options,
                               uv_thread_cb run, void *argument) {
    int allowed = atomic_load(&threads_allowed);
    while (allowed > 0 && !atomic_compare_exchange_weak(&threads_allowed, &allowed, allowed - 1))
        continue;
    if (allowed != 0)
        return __real_uv_thread_create_ex(thread, options, run, argument);
    counter_add(&refusals);
    return UV_EAGAIN;
}

static void allow_all_threads(void *argument) {
    (void)argument;
    atomic_store(&threads_allowed, -1);
}

static void allow_threads(int count) {
    defer(allow_all_threads, NULL);
    atomic_store(&refusals.value, 0);
    atomic_store(&threads_allowed, count);
}

TEST(a_create_that_cannot_start_every_thread_fails_and_leaves_none) {
    quern_runtime *created;
    int allowed = 0;
    for (;; allowed++) {
        char text[256] = "";
        quern_config config = {.workers = 3, .error_text = text, .error_text_size = sizeof text};
        allow_threads(allowed);
        int status = try_start_runtime(config, &created);
        if (status == QUERN_OK)
            break;
        assert_status(status, QUERN_EAGAIN);
        if (!strstr(text, "thread"))
            fail_msg("\"%s\" does not name the cause", text);
        assert_true(end_all_runtimes());
    }
    assert_true(allowed >= 3);
    check_round_trip(new_connection(pool()));
}

TEST(a_stand_in_that_could_not_start_is_tried_again_without_spinning) {
    start_runtime((quern_config){.workers = 1});
    allow_threads(0);
    hold_thread(pool(), BLOCKING);
    struct probe *task = post_probe(pool());
    assert_reaches(&refusals, 1);
    assert_true(process_rests());
    allow_all_threads(NULL);
    assert_completes(task, QUERN_OK);
}

TEST(blocking_work_without_a_thread_runs_later_or_fails) {
    quern_executor *blocking = quern_blocking_pool(runtime());
    allow_threads(0);
    struct probe *job = new_probe(), *task = post_probe(blocking);
    assert_ok(quern_run_blocking(&job->op, pool(), empty_work, probe_done));
    assert_reaches(&refusals, 1);
    assert_true(process_rests());
    allow_all_threads(NULL);
    assert_completes(task, QUERN_OK);
    int status = probe_wait(job);
    assert_true(status == QUERN_OK || status == QUERN_EAGAIN);
}

TEST(the_blocking_threads_that_exist_take_the_work_of_those_that_cannot_start) {
    struct hold *running = hold_blocking_job(runtime());
    allow_threads(0);
    struct probe *task = post_probe(quern_blocking_pool(runtime()));
    assert_reaches(&refusals, 1);
    release_hold(running);
    assert_completes(task, QUERN_OK);
}

TEST(file_operations_without_a_thread_run_later_or_fail) {
    quern_handle *file =
        open_file(pool(), temporary_path("file"), QUERN_OPEN_WRITE | QUERN_OPEN_CREATE);
    allow_threads(0);
    struct probe *write = new_probe();
    assert_ok(quern_file_write(&write->op, file, "x", 1, 0, probe_done));
    settle();
    allow_all_threads(NULL);
    int status = probe_wait(write);
    assert_true(status == QUERN_OK || status == QUERN_EAGAIN);
}

TEST(shutdown_ends_although_no_blocking_thread_can_start) {
    quern_executor *blocking = quern_blocking_pool(runtime());
    allow_threads(0);
    struct probe *job = timed_probe(SOON_NS), *task = post_probe(blocking);
    assert_ok(quern_run_blocking(&job->op, pool(), empty_work, probe_done));
    assert_completes(job, QUERN_ETIMEDOUT);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(task, QUERN_OK);
}
