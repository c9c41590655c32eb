/* What builds that check for misuse report, and that other builds report nothing. */
#include "connection.h"

#include <stdio.h>

static struct {
    int count, status;
    char message[256];
} reports;

static void record(int status, const char *message, void *context) {
    (void)context;
    reports.count++;
    reports.status = status;
    snprintf(reports.message, sizeof reports.message, "%s", message);
}

static void stop_recording(void *unused) {
    quern_set_misuse_hook(ignore_misuse, unused);
}

static void start_recording(void) {
    reports.count = 0;
    quern_set_misuse_hook(record, NULL);
    defer(stop_recording, NULL);
}

static void check_reported(int status, int expected, const char *words) {
    assert_status(status, expected);
    assert_int_equal(reports.count, quern_checks_misuse());
    if (quern_checks_misuse()) {
        assert_status(reports.status, expected);
        assert_non_null(strstr(reports.message, words));
    }
    reports.count = 0;
}

TEST(a_send_on_the_handle_of_a_sleep_is_reported) {
    start_recording();
    struct probe *sleep = start_sleep(new_probe(), pool(), 0);
    assert_completes(sleep, QUERN_OK);
    check_reported(quern_send(&sleep->op, sleep->op.handle, "x", 1, probe_done), QUERN_EINVAL,
                   "'send' did not start, so no callback will follow: its handle");
}

TEST(each_cause_of_a_failed_start_is_reported_once) {
    quern_handle *stream = new_connection(pool())->stream;
    quern_op *op = &new_probe()->op, *busy = &start_receive(new_probe(), stream, 1)->op;
    start_recording();
    check_reported(quern_sleep(busy, pool(), 0, probe_done), QUERN_EINFLIGHT, "in flight");
    check_reported(quern_sleep(NULL, pool(), 0, probe_done), QUERN_EINVAL, "quern_op is NULL");
    check_reported(quern_sleep(op, pool(), 0, NULL), QUERN_EINVAL, "no callback and no port");
    check_reported(quern_send(op, stream, NULL, 1, probe_done), QUERN_EINVAL, "'send'");
    check_reported(quern_file_open(op, pool(), NULL, QUERN_OPEN_READ, probe_done), QUERN_EINVAL,
                   "quern_file_open");
    check_reported(quern_semaphore_acquire(op, NULL, 1, pool(), probe_done), QUERN_EINVAL,
                   "argument");
}

TEST(a_task_that_is_posted_twice_runs_once_and_loses_no_other) {
    if (!quern_checks_misuse())
        skip();
    quern_executor *strand = new_strand(pool());
    struct hold *hold = hold_thread(strand, BLOCKING);
    struct probe *twice = post_probe(strand), *other = post_probe(strand);
    start_recording();
    check_reported(quern_post(&twice->task, strand, probe_run), QUERN_EINFLIGHT, "posted again");
    release_hold(hold);
    assert_completes(twice, QUERN_OK);
    assert_completes(other, QUERN_OK);
}

struct chain {
    quern_task task;
    quern_executor *executor;
    struct counter runs;
};

static void post_again(quern_task *task) {
    struct chain *chain = QUERN_CONTAINER_OF(task, struct chain, task);
    if (counter_add(&chain->runs) < 100)
        quern_post(task, chain->executor, post_again);
}

TEST(a_task_that_has_started_may_be_posted_again) {
    quern_port *closed = new_port();
    quern_port_close(closed);
    quern_executor *executors[] = {pool(), new_strand(pool()), quern_blocking_pool(runtime()),
                                   quern_port_executor(closed)};
    start_recording();
    for (size_t i = 0; i < COUNT_OF(executors); i++) {
        struct chain *chain = NEW(struct chain);
        chain->executor = executors[i];
        assert_ok(quern_post(&chain->task, chain->executor, post_again));
        assert_reaches(&chain->runs, 100);
    }
    assert_int_equal(reports.count, 0);
}
