/* The poller's timer, whose expiry the monitor may take while a worker is still setting it. */
#include "harness.h"

#undef COUNT_OF
#include "linux/poller.h"

#include <poll.h>
#include <sys/timerfd.h>

static struct poller poller;
static size_t settings;

int __real_timerfd_settime(int timer, int flags, const struct itimerspec *setting,
                           struct itimerspec *old);
int __wrap_timerfd_settime(int timer, int flags, const struct itimerspec *setting,
                           struct itimerspec *old);

/* Takes the expiry as the monitor would, and keeps the caller from sleeping. */
int __wrap_timerfd_settime(int timer, int flags, const struct itimerspec *setting,
                           struct itimerspec *old) {
    int result = __real_timerfd_settime(timer, flags, setting, old);
    struct event event;
    settings++;
    assert_int_equal(poll(&(struct pollfd){timer, POLLIN, 0}, 1, -1), 1);
    poller_poll(&poller.backend, 0, 0, &event, 1);
    poller_wake(&poller.backend);
    return result;
}

TEST(the_timer_is_set_again_after_an_expiry_that_another_poll_took_at_once) {
    const char *step = NULL;
    struct event event;
    assert_ok(poller_open(&poller.backend, &(quern_config){.workers = 1}, &step));
    poller_poll(&poller.backend, 0, quern_now(), &event, 1);
    poller_wake(&poller.backend); /* So that a poll which sets no timer returns too. */
    poller_poll(&poller.backend, 0, quern_now() + QUERN_MILLISECOND, &event, 1);
    poller_close(&poller.backend);
    assert_int_equal(settings, 2);
}
