/* Signal watches, as far as every system goes. Delivery is tested in tests/posix. */
#include "harness.h"

#include <signal.h>

static struct probe *start_wait(struct probe *probe, quern_signal *watch) {
    assert_ok(quern_signal_wait(&probe->op, watch, pool(), probe_done));
    return probe;
}

TEST(a_wait_for_a_signal_ends_by_cancel_deadline_destroy_or_shutdown) {
    quern_signal *watch, *left;
    assert_ok(quern_signal_create(runtime(), QUERN_SIGINT, &watch));
    assert_ok(quern_signal_create(runtime(), QUERN_SIGHUP, &left));
    struct probe *cancelled = start_wait(ticketed_probe(), watch);
    struct probe *closed = start_wait(new_probe(), watch), *last = start_wait(new_probe(), left);
    assert_status(quern_signal_wait(&closed->op, watch, pool(), probe_done), QUERN_EINFLIGHT);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    assert_completes(start_wait(timed_probe(SOON_NS), watch), QUERN_ETIMEDOUT);
    quern_signal_destroy(watch);
    assert_completes(closed, QUERN_ECLOSED);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(last, QUERN_ECANCELED);
}

TEST(what_is_no_signal_or_cannot_be_caught_is_refused) {
    const int numbers[] = {0, -1, 128, 100000, QUERN_SIGKILL, SIGSEGV};
    quern_signal *watch;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        assert_status(quern_signal_create(runtime(), numbers[i], &watch), QUERN_EINVAL);
    assert_status(quern_signal_create(NULL, QUERN_SIGINT, &watch), QUERN_EINVAL);
    assert_status(quern_signal_wait(NEW(quern_op), NULL, pool(), probe_done), QUERN_EINVAL);
    fail_allocations_after(0);
    assert_status(quern_signal_create(runtime(), QUERN_SIGINT, &watch), QUERN_ENOMEM);
}
