/* An operation that outlives the function whose local variable it is. Each test keeps the
 * operation's memory whole, so that the fiber can go on after the report. */
#include "fibers.h"

#include <stdio.h>

/* AddressSanitizer may put locals elsewhere, and then reports the mistake itself. */
#define ON_THE_STACK __attribute__((noinline, no_sanitize_address))

static struct {
    int count, status;
    char message[256];
    quern_op *overwritten, saved;
} reports;

static void record(int status, const char *message, void *context) {
    (void)context;
    reports.count++;
    reports.status = status;
    snprintf(reports.message, sizeof reports.message, "%s", message);
    if (reports.overwritten)
        *reports.overwritten = reports.saved;
}

static void stop_recording(void *unused) {
    quern_set_misuse_hook(ignore_misuse, unused);
}

static void check_reports(quern_fiber_fn *run, void *argument, int count) {
    memset(&reports, 0, sizeof reports);
    quern_set_misuse_hook(record, NULL);
    defer(stop_recording, NULL);
    run_fiber(run, argument);
    assert_int_equal(reports.count, count);
    if (count != 0) {
        assert_status(reports.status, QUERN_EINFLIGHT);
        assert_non_null(strstr(reports.message, "'sleep'"));
    }
}

static int start_sleeping(quern_op *op, uint64_t delay_ns) {
    return QUERN_START(quern_sleep, op, quern_current_executor(), delay_ns);
}

/* The operation lies deeper than any later call reaches. */
ON_THE_STACK static int start_and_return(void) {
    struct {
        quern_op op;
        char above[64 * KIB];
    } locals = {0};
    return start_sleeping(&locals.op, NEVER_NS);
}

enum way {
    AWAIT,
    AWAIT_STARTED,
    RACE,
    YIELD,
    WAYS
};

ON_THE_STACK static int wait_after_the_helper(void *way) {
    quern_op op = {0};
    CHECK(start_sleeping(&op, 0) == 0 && start_and_return() == 0 && reports.count == 0);
    if (*(int *)way == AWAIT)
        CHECK(nap(0) == 0);
    else if (*(int *)way == AWAIT_STARTED)
        CHECK(quern_await(&op) == 0);
    else if (*(int *)way == RACE)
        CHECK(quern_race((quern_op *[]){&op}, 1) == 0);
    else
        CHECK(quern_yield() == 0);
    CHECK(reports.count == quern_checks_misuse());
    return quern_await(&op);
}

TEST(an_operation_in_a_function_that_has_returned_is_reported_once_at_the_next_wait) {
    for (int way = 0; way < WAYS; way++)
        check_reports(wait_after_the_helper, &way, quern_checks_misuse());
}

/* As if a later call had used the same part of the stack. */
ON_THE_STACK static int overwrite_operation(void *then_yield) {
    quern_op op = {0};
    CHECK(start_sleeping(&op, NEVER_NS) == 0);
    reports.overwritten = &op;
    reports.saved = op;
    void *(*volatile fill)(void *, int, size_t) = memset; /* So that it is not optimised away. */
    fill(&op, 0, sizeof op);
    /* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): the stack outlasts the operation. */
    return then_yield && (quern_yield() != 0 || reports.count != 1);
}

TEST(an_operation_that_was_overwritten_is_reported_at_the_next_wait_or_the_end) {
    if (!quern_checks_misuse())
        skip();
    check_reports(overwrite_operation, &reports, 1);
    check_reports(overwrite_operation, NULL, 1);
}

ON_THE_STACK static int start_many_and_wait(void) {
    quern_op ops[40] = {{0}};
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        CHECK(start_sleeping(&ops[i], 0) == 0);
    for (size_t i = COUNT_OF(ops); i-- > 0;)
        CHECK(quern_await(&ops[i]) == 0);
    return 0;
}

/* Helpers start operations that lie in their caller and on the heap, and finish their own. */
ON_THE_STACK static int make_no_mistake(void *on_the_heap) {
    quern_op own = {0};
    CHECK(start_sleeping(&own, NEVER_NS) == 0 && start_sleeping(on_the_heap, NEVER_NS) == 0);
    CHECK(start_many_and_wait() == 0 && nap(0) == 0 && start_many_and_wait() == 0);
    quern_scope_cancel(quern_current_scope());
    CHECK(quern_await(&own) == QUERN_ECANCELED);
    return 0;
}

TEST(operations_that_are_waited_for_in_time_are_not_reported) {
    check_reports(make_no_mistake, NEW(quern_op), 0);
}
