#include "io/watchdog.h"

#include "base/clock.h"
#include "io/file.h"

enum {
    PAUSE_NS = 20 * 1000 * 1000
};

static bool has_pending(const quern_handle *handle) {
    return handle->sides[DIRECTION_IN].queue.first || handle->sides[DIRECTION_OUT].queue.first;
}

static uint64_t stall_deadline(const struct extras *extras) {
    if (extras->progress_timeout_ns == 0)
        return QUERN_FOREVER;
    return clock_add(extras->progress_ns, extras->progress_timeout_ns);
}

static void ring(struct alarm *alarm, uint64_t now_ns);

/* Progress only moves the deadline later, so it leaves the alarm to ring early. */
static void ring_by(quern_handle *handle, uint64_t deadline_ns) {
    struct extras *extras = handle->extras;
    if (deadline_ns < extras->alarm_ns) {
        extras->alarm_ns = deadline_ns;
        shard_set_alarm(handle_shard(handle), &extras->alarm, deadline_ns, ring);
    }
}

static void ring(struct alarm *alarm, uint64_t now_ns) {
    struct extras *extras = QUERN_CONTAINER_OF(alarm, struct extras, alarm);
    quern_handle *handle = LOAD_ACQUIRE(&extras->handle);
    if (!handle_lock_if_live(handle))
        return;
    if (handle->extras == extras) {
        extras->alarm_ns = QUERN_FOREVER;
        if (extras->resume_ns <= now_ns) {
            extras->resume_ns = QUERN_FOREVER;
            handle->sides[DIRECTION_IN].flags &= ~SIDE_PAUSED;
            if (handle->endpoint.kind == ENDPOINT_FILE)
                file_retry_locks(handle);
        }
        ring_by(handle, extras->resume_ns);
        if (has_pending(handle) && stall_deadline(extras) <= now_ns) {
            handle_cancel_all(handle, QUERN_ETIMEDOUT);
            extras->progress_ns = now_ns;
        }
        if (has_pending(handle))
            ring_by(handle, stall_deadline(extras));
    }
    handle_unlock(handle);
}

void watchdog_note_start(quern_handle *handle) {
    if (handle->extras->progress_timeout_ns != 0 && !has_pending(handle)) {
        handle->extras->progress_ns = clock_now();
        ring_by(handle, stall_deadline(handle->extras));
    }
}

void watchdog_note_progress(quern_handle *handle) {
    if (handle->extras->progress_timeout_ns != 0)
        handle->extras->progress_ns = clock_now();
}

void watchdog_set_timeout(quern_handle *handle, uint64_t timeout_ns) {
    handle->extras->progress_timeout_ns = timeout_ns;
    watchdog_note_progress(handle);
    if (has_pending(handle))
        ring_by(handle, stall_deadline(handle->extras));
}

void watchdog_pause(quern_handle *handle) {
    handle->sides[DIRECTION_IN].flags |= SIDE_PAUSED;
    handle->extras->resume_ns = SMALLER(handle->extras->resume_ns, clock_after(PAUSE_NS));
    ring_by(handle, handle->extras->resume_ns);
}
