#include "compat/sync/alarm.h"

enum {
    TICK_NS = 100
};

static quern_executor *strand;

/* On the high lane, so that callbacks which compute do not delay it. */
static void create_strand(void) {
    quern_runtime *runtime = quern_iocp_runtime();
    if (runtime)
        (void)quern_strand_create(quern_pool_lane(runtime, QUERN_LANE_HIGH), &strand);
}

bool compat_alarm_open(struct alarm *alarm, void *owner, quern_timer_fn *fire) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_strand);
    *alarm = (struct alarm){.owner = owner, .due_ns = QUERN_FOREVER};
    if (!strand || quern_timer_create(strand, fire, owner, &alarm->timer) < 0)
        return compat_fail(ERROR_NOT_ENOUGH_MEMORY);
    compat_retain(owner);
    return true;
}

static void schedule(struct alarm *alarm, uint64_t due_ns) {
    if (due_ns != QUERN_FOREVER)
        (void)quern_timer_start_at(alarm->timer, due_ns, 0);
    else if (alarm->due_ns != QUERN_FOREVER)
        quern_timer_stop(alarm->timer);
    alarm->due_ns = due_ns;
}

void compat_alarm_set(struct alarm *alarm, uint64_t due_ns, DWORD period_ms) {
    alarm->period_ns = period_ms * QUERN_MILLISECOND;
    if (alarm->timer)
        schedule(alarm, due_ns);
}

bool compat_alarm_expire(struct alarm *alarm) {
    uint64_t now_ns = quern_now(), period_ns = alarm->period_ns;
    if (now_ns < alarm->due_ns)
        return false;
    schedule(alarm, period_ns == 0 ? QUERN_FOREVER
                                   : now_ns + period_ns - (now_ns - alarm->due_ns) % period_ns);
    return true;
}

static void release_owner(quern_task *task) {
    compat_release(CONTAINING_RECORD(task, struct alarm, closing)->owner);
}

void compat_alarm_close(struct alarm *alarm) {
    if (!alarm->timer)
        return;
    quern_timer_destroy(alarm->timer);
    alarm->timer = NULL;
    alarm->due_ns = QUERN_FOREVER;
    /* The strand runs this after any firing that has begun. */
    (void)quern_post(&alarm->closing, strand, release_owner);
}

uint64_t compat_due_time(LONGLONG ticks) {
    uint64_t left = 0 - (uint64_t)ticks;
    if (ticks >= 0) {
        FILETIME now;
        GetSystemTimeAsFileTime(&now);
        left = (uint64_t)max(ticks - compat_ticks_of(now), 0);
    }
    /* A time that is too far off to count still leaves the alarm set. */
    return quern_now() + min(left, (uint64_t)INT64_MAX / TICK_NS) * TICK_NS;
}
