/* Dumps. */
#include "fibers.h"

#include <stdio.h>

struct copy {
    char text[64 * KIB];
    size_t lines;
};

static void copy_text(const char *text, void *context) {
    struct copy *copy = context;
    snprintf(copy->text, sizeof copy->text, "%s", text);
    copy->lines = 0;
    while ((text = strchr(text, '\n')))
        text++, copy->lines++;
}

/* The first line that has `part`, or NULL. */
static const char *find_line(const char *text, const char *part) {
    const char *line = strstr(text, part);
    while (line && line > text && line[-1] != '\n')
        line--;
    return line;
}

static const char *next_line(const char *line) {
    return strchr(line, '\n') + 1;
}

static bool line_is(const char *line, const char *start, const char *part) {
    const char *found = strstr(line, part);
    return strncmp(line, start, strlen(start)) == 0 && found && found < next_line(line);
}

static const char *dump_line(struct copy *copy, const char *part) {
    assert_ok(quern_runtime_dump(runtime(), copy_text, copy));
    return find_line(copy->text, part);
}

static int receive_in_a_scope(void *stream) {
    char byte, name[] = "reader\n\"1\"";
    quern_op op = {0};
    quern_fiber_set_name(name);
    memset(name, 0, sizeof name);
    CHECK(quern_scope_enter(&(quern_scope_config){.name = "request", .timeout_ns = NEVER_NS}) == 0);
    return QUERN_AWAIT(quern_receive, &op, stream, &byte, 1);
}

TEST(a_dump_shows_what_a_fiber_awaits_and_on_which_handle) {
    struct copy *copy = NEW(struct copy);
    struct connection *connection = new_connection(pool());
    assert_ok(quern_fiber_spawn(pool(), NULL, receive_in_a_scope, connection->stream, NULL));
    assert_eventually(dump_line(copy, ", waiting") && find_line(copy->text, "receive on handle"));

    const char *line = find_line(copy->text, "\"reader");
    assert_true(line_is(line, "fiber 0x", "\"reader\\u000a\\\"1\\\"\", age ") ||
                line_is(line, "fiber 0x", "\"reader\\n\\\"1\\\"\", age "));
    assert_true(line_is(line, "fiber 0x", "fiber_tests"));
    line = next_line(line);
    assert_true(line_is(line, "  scope 0x", "\"request\", age "));
    assert_true(line_is(line, "  scope 0x", "due in 35") ||
                line_is(line, "  scope 0x", "due in 3600"));
    line = next_line(line);
    assert_true(line_is(line, "    receive on handle 0x", ", age "));

    char heading[64], address[QUERN_ADDRESS_TEXT_SIZE];
    quern_address peer;
    assert_ok(quern_peer_address(connection->stream, &peer));
    const char *id = strstr(line, "handle 0x");
    snprintf(heading, sizeof heading, "%.*s: stream", (int)strcspn(id, ","), id);
    line = find_line(copy->text, heading);
    assert_non_null(line);
    assert_true(line_is(line, heading, quern_address_format(&peer, address)));
    assert_true(line_is(next_line(line), "  receive, age ", " s"));
}

TEST(a_dump_counts_the_operations_that_are_queued_on_a_handle) {
    struct copy *copy = NEW(struct copy);
    struct connection *connection = new_connection(pool());
    for (int i = 0; i < 3; i++)
        start_receive(new_probe(), connection->stream, 1);
    assert_non_null(dump_line(copy, "and 2 behind it"));
    assert_non_null(find_line(copy->text, "pending operations: "));
}

TEST(a_dump_forgets_what_has_ended) {
    struct copy *copy = NEW(struct copy);
    struct probe *sleep = start_sleep(ticketed_probe(), pool(), NEVER_NS);
    assert_non_null(dump_line(copy, "sleep, age "));
    quern_cancel(sleep->ticket);
    assert_completes(sleep, QUERN_ECANCELED);
    assert_completes(start_close(new_connection(pool())->stream), 0);
    run_fiber(return_argument, NULL);
    assert_null(dump_line(copy, ", age "));
}

static int run_until_cancelled(quern_job *job) {
    (void)job;
    return QUERN_JOB_MORE;
}

TEST(a_dump_names_jobs_and_the_programs_own_operations) {
    struct copy *copy = NEW(struct copy);
    struct probe *own = new_probe();
    int status;
    assert_ok(quern_job_submit(NEW(quern_job), pool(), &(quern_job_spec){.name = "index"},
                               run_until_cancelled, quern_await_done));
    assert_true(quern_op_begin(&own->op, pool(), "rpc", probe_done, &status));
    bool is_shown = dump_line(copy, "operation \"rpc\", age ") != NULL;
    quern_op_complete(&own->op, 0);
    assert_true(is_shown);
    assert_non_null(find_line(copy->text, "job \"index\", age "));
}

static int wait_for_gate(void *argument) {
    struct hold *hold = argument;
    quern_fiber_set_name("stuck");
    counter_add(&hold->entered);
    occupy_thread(&hold->gate, BLOCKING);
    return 0;
}

TEST(a_shutdown_that_times_out_gives_a_dump) {
    struct hold *hold = NEW(struct hold);
    quern_shutdown_report report;
    assert_ok(quern_fiber_spawn(pool(), NULL, wait_for_gate, hold, NULL));
    assert_reaches(&hold->entered, 1);
    int status = end_runtime(runtime(), 0, SOON_NS, &report);
    counter_add(&hold->gate);
    assert_status(status, QUERN_ETIMEDOUT);
    assert_non_null(report.dump);
    assert_true(line_is(find_line(report.dump, "\"stuck\""), "fiber 0x", "runnable"));
}

enum {
    DEPTH = 2000
};

static int nest(void *depth) {
    quern_fiber *child;
    if ((uintptr_t)depth == DEPTH)
        return nap(NEVER_NS);
    CHECK(quern_fiber_spawn(NULL, NULL, nest, (void *)((uintptr_t)depth + 1), &child) == 0);
    return join_fiber(child);
}

TEST(a_long_dump_is_whole) {
    struct copy *copy = NEW(struct copy);
    quern_scope *scope = NULL;
    for (int i = 0; i < DEPTH; i++)
        assert_ok(quern_scope_create(runtime(), scope, NULL, &scope));
    dump_line(copy, "");
    assert_int_equal(copy->lines, 1 + DEPTH);
}

static int churn(void *argument) {
    (void)argument;
    for (int status = 0; status == 0; status = quern_yield()) {
        quern_fiber *child;
        CHECK(quern_fiber_spawn(NULL, NULL, nest, (void *)(DEPTH - 3), &child) == 0);
        quern_fiber_set_name("churn");
        quern_yield();
        quern_scope_cancel(quern_fiber_scope(child));
        CHECK(join_fiber(child) == QUERN_ECANCELED);
    }
    return 0;
}

TEST(a_dump_is_safe_while_fibers_come_and_go) {
    struct copy *copy = NEW(struct copy);
    for (int i = 0; i < 4; i++)
        assert_ok(quern_fiber_spawn(pool(), NULL, churn, NULL, NULL));
    for (int i = 0; i < 100; i++)
        assert_non_null(dump_line(copy, "fiber 0x"));
}

TEST(a_dump_without_memory_fails_and_leaks_nothing) {
    struct copy *copy = NEW(struct copy);
    start_sleep(new_probe(), pool(), NEVER_NS);
    for (size_t allowed = 0; allowed < 2; allowed++) {
        fail_allocations_after(allowed);
        assert_status(quern_runtime_dump(runtime(), copy_text, copy), QUERN_ENOMEM);
    }
    assert_status(quern_runtime_dump(NULL, NULL, NULL), QUERN_EINVAL);
}
