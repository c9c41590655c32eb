#include "stream/watchdog.h"

#include "base/clock.h"
#include "stream/close.h"
#include "stream/file.h"
#include "stream/pump.h"
#include "stream/side.h"
#include "stream/transport.h"

enum {
    PAUSE_NS = 20 * 1000 * 1000
};

/* Whether any operation that `timer` limits is pending. */
static bool is_running(const quern_handle *handle, const struct stall_timer *timer) {
    return handle->sides[DIRECTION_OUT].queue.first ||
           (timer == &handle->extras->progress && handle->sides[DIRECTION_IN].queue.first);
}

static uint64_t deadline_of(const struct stall_timer *timer) {
    return timer->timeout_ns == 0 ? QUERN_FOREVER : clock_add(timer->since_ns, timer->timeout_ns);
}

static void on_alarm(struct alarm *alarm, uint64_t now_ns);

/* Progress only moves the deadline later, so it leaves the alarm to expire early. */
static void expire_by(quern_handle *handle, uint64_t deadline_ns) {
    struct extras *extras = handle->extras;
    if (deadline_ns < extras->alarm_ns) {
        extras->alarm_ns = deadline_ns;
        shard_set_alarm(handle_shard(handle), &extras->alarm, deadline_ns, on_alarm);
    }
}

static void check_stall(quern_handle *handle, struct stall_timer *timer, uint64_t now_ns) {
    if (is_running(handle, timer) && deadline_of(timer) <= now_ns) {
        close_end_grace(handle, QUERN_ETIMEDOUT);
        if (timer == &handle->extras->progress)
            side_cancel_all(handle, &handle->sides[DIRECTION_IN], QUERN_ETIMEDOUT);
        side_cancel_all(handle, &handle->sides[DIRECTION_OUT], QUERN_ETIMEDOUT);
        timer->since_ns = now_ns;
    }
    if (is_running(handle, timer))
        expire_by(handle, deadline_of(timer));
}

static void on_alarm(struct alarm *alarm, uint64_t now_ns) {
    struct extras *extras = QUERN_CONTAINER_OF(alarm, struct extras, alarm);
    quern_handle *handle = LOAD_ACQUIRE(&extras->handle);
    if (!handle || !handle_lock_if_live(handle))
        return;
    quern_handle *upper = NULL;
    if (handle->extras == extras) {
        extras->alarm_ns = QUERN_FOREVER;
        if (extras->resume_ns <= now_ns) {
            extras->resume_ns = QUERN_FOREVER;
            handle->sides[DIRECTION_IN].flags &= ~SIDE_PAUSED;
            upper = transport_upper(handle);
            if (handle->endpoint.kind == ENDPOINT_FILE)
                file_retry_locks(handle);
        }
        expire_by(handle, extras->resume_ns);
        check_stall(handle, &extras->progress, now_ns);
        check_stall(handle, &extras->sending, now_ns);
    }
    handle_advance_and_unlock(handle);
    if (upper)
        pump_on_ready(upper, EVENT_READABLE | EVENT_WRITABLE);
}

static void restart(struct stall_timer *timer) {
    if (timer->timeout_ns != 0)
        timer->since_ns = clock_now();
}

static void start_if_idle(quern_handle *handle, struct stall_timer *timer) {
    if (timer->timeout_ns != 0 && !is_running(handle, timer)) {
        restart(timer);
        expire_by(handle, deadline_of(timer));
    }
}

void watchdog_note_start(quern_handle *handle, const struct side *side) {
    start_if_idle(handle, &handle->extras->progress);
    if (side->direction == DIRECTION_OUT)
        start_if_idle(handle, &handle->extras->sending);
}

void watchdog_note_progress(quern_handle *handle, const struct side *side) {
    restart(&handle->extras->progress);
    if (side->direction == DIRECTION_OUT)
        restart(&handle->extras->sending);
}

void watchdog_set_timeout(quern_handle *handle, struct stall_timer *timer, uint64_t timeout_ns) {
    timer->timeout_ns = timeout_ns;
    restart(timer);
    if (is_running(handle, timer))
        expire_by(handle, deadline_of(timer));
}

static void resume_soon(quern_handle *handle) {
    handle->extras->resume_ns = SMALLER(handle->extras->resume_ns, clock_after(PAUSE_NS));
    expire_by(handle, handle->extras->resume_ns);
}

void watchdog_pause(quern_handle *handle) {
    handle->sides[DIRECTION_IN].flags |= SIDE_PAUSED;
    resume_soon(handle);
}

void watchdog_notify_upper(quern_handle *handle) {
    if (transport_upper(handle))
        resume_soon(handle);
}
