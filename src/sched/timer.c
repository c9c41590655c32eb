/* Timers.
 *
 * Moving a timer later, the usual fate of a timeout, leaves its alarm where it is: the alarm
 * expires early and is set again then. That touches neither the wheel nor its lock.
 *
 * A firing is owed (`due`) apart from the task being queued, and the task checks just before it
 * calls. That is why a timer that is stopped on its strand never fires. */
#include "sched/timer.h"

#include "base/clock.h"
#include "sched/scheduler.h"

enum {
    HELD_RETRY_NS = 1000000
};

uint64_t quern_now(void) {
    return clock_now();
}

static void free_timer(quern_timer *timer) {
    quern_executor *executor = timer->executor;
    slab_give(&executor->scheduler->timers, timer);
    quern_executor_release(executor);
}

static NEVER_INLINE void tell_executor(quern_timer *timer) {
    bool pending = (timer->due || timer->deadline_ns != QUERN_FOREVER) && !timer->destroyed &&
                   !scheduler_is_cancelling(timer->executor->scheduler);
    if (pending != timer->counted)
        executor_count_pending(timer->executor, pending ? 1 : -1);
    timer->counted = pending;
}

/* With the lock held, after a change that may have armed or disarmed it. */
static inline void recount(quern_timer *timer) {
    if (scheduler_counts_pending(timer->executor->scheduler))
        tell_executor(timer);
}

static void uncount(void *object, void *context) {
    (void)context;
    quern_timer *timer = object;
    spin_lock(&timer->lock);
    if (timer->counted)
        tell_executor(timer);
    spin_unlock(&timer->lock);
}

/* Once shutdown cancels, no timer is pending any more. */
static void on_phase(struct resource *resource, enum phase phase) {
    if (phase == PHASE_CANCELLING && scheduler_counts_pending(resource->scheduler))
        slab_visit(&resource->scheduler->timers, uncount, NULL);
}

void timers_init(struct scheduler *scheduler) {
    static const struct resource_type type = {.on_phase = on_phase};
    slab_init(&scheduler->timers, scheduler->allocator, sizeof(quern_timer), 0);
    resource_add(&scheduler->timer_resource, &type, scheduler);
}

void timer_run(quern_task *task) {
    quern_timer *timer = QUERN_CONTAINER_OF(task, quern_timer, task);
    spin_lock(&timer->lock);
    bool due = timer->due && !scheduler_is_cancelling(timer->executor->scheduler);
    timer->due = false;
    recount(timer);
    if (due) {
        spin_unlock(&timer->lock);
        timer->fire(timer, timer->context);
        spin_lock(&timer->lock);
    }
    bool again = timer->posted = timer->due;
    bool destroyed = timer->destroyed;
    if (!again)
        scheduler_count(timer->executor->scheduler, COUNTER_TIMERS_ENDED, 1);
    spin_unlock(&timer->lock);

    if (again)
        executor_post(timer->executor, &timer->task, POST_EVENT);
    else if (destroyed)
        free_timer(timer);
}

static void on_alarm(struct alarm *alarm, uint64_t now_ns);

static struct shard *shard_of(const quern_timer *timer) {
    return &timer->executor->scheduler->shards[timer->shard];
}

static void set_alarm(quern_timer *timer) {
    if (timer->deadline_ns < timer->alarm_ns) {
        timer->alarm_ns = timer->deadline_ns;
        shard_set_alarm(shard_of(timer), &timer->alarm, timer->alarm_ns, on_alarm);
    }
}

static uint64_t next_deadline(const quern_timer *timer, uint64_t now_ns) {
    if (timer->period_ns == 0)
        return QUERN_FOREVER;
    return clock_add(now_ns - (now_ns - timer->deadline_ns) % timer->period_ns, timer->period_ns);
}

static void on_alarm(struct alarm *alarm, uint64_t now_ns) {
    quern_timer *timer = QUERN_CONTAINER_OF(alarm, quern_timer, alarm);
    bool post = false;
    spin_lock(&timer->lock);
    timer->alarm_ns = QUERN_FOREVER;
    if (!timer->destroyed && timer->executor &&
        !scheduler_is_cancelling(timer->executor->scheduler)) {
        struct scheduler *scheduler = timer->executor->scheduler;
        if (timer->deadline_ns <= now_ns && UNLIKELY(LOAD_RELAXED(&scheduler->timers_held))) {
            timer->deadline_ns = now_ns + HELD_RETRY_NS;
        } else if (timer->deadline_ns <= now_ns) {
            timer->deadline_ns = next_deadline(timer, now_ns);
            post = !timer->posted;
            scheduler_count(scheduler, COUNTER_TIMERS_POSTED, post);
            timer->due = timer->posted = true;
        }
        set_alarm(timer);
    }
    spin_unlock(&timer->lock);
    if (post)
        executor_post(timer->executor, &timer->task, POST_EVENT);
}

int quern_timer_create(quern_executor *executor, quern_timer_fn *fire, void *context,
                       quern_timer **timer) {
    if (!executor || !fire || !timer)
        return QUERN_EINVAL;
    if (scheduler_is_forked(executor->scheduler))
        return QUERN_EFORKED;
    quern_timer *created = slab_take(&executor->scheduler->timers);
    if (!created)
        return QUERN_ENOMEM;
    quern_executor_retain(executor);
    spin_lock(&created->lock);
    created->task.run = timer_run;
    created->fire = fire;
    created->context = context;
    created->executor = executor;
    created->deadline_ns = created->alarm_ns = QUERN_FOREVER;
    created->destroyed = false;
    created->shard = (uint8_t)shard_for(executor)->index;
    spin_unlock(&created->lock);
    *timer = created;
    return 0;
}

int quern_timer_start_at(quern_timer *timer, uint64_t deadline_ns, uint64_t period_ns) {
    if (UNLIKELY(!timer))
        return QUERN_EINVAL;
    if (UNLIKELY(scheduler_is_forked(timer->executor->scheduler)))
        return QUERN_EFORKED;
    spin_lock(&timer->lock);
    timer->deadline_ns = deadline_ns;
    timer->period_ns = period_ns;
    timer->due = false;
    /* A callback that had begun may restart a timer that another thread has just destroyed. */
    if (LIKELY(!timer->destroyed))
        set_alarm(timer);
    recount(timer);
    spin_unlock(&timer->lock);
    return 0;
}

int quern_timer_start(quern_timer *timer, uint64_t delay_ns, uint64_t period_ns) {
    /* Among many timers this one is cold, and reading the clock can overlap fetching it. */
    if (LIKELY(timer)) {
        PREFETCH(&timer->executor);
        PREFETCH(&timer->alarm.on_alarm);
    }
    return quern_timer_start_at(timer, clock_after(delay_ns), period_ns);
}

static void stop(quern_timer *timer, bool destroy) {
    if (!timer || scheduler_is_forked(timer->executor->scheduler))
        return;
    spin_lock(&timer->lock);
    if (timer->alarm_ns != QUERN_FOREVER || destroy)
        wheel_remove(&shard_of(timer)->wheel, &timer->alarm);
    timer->deadline_ns = timer->alarm_ns = QUERN_FOREVER;
    timer->due = false;
    timer->destroyed |= destroy;
    recount(timer);
    bool unused = destroy && !timer->posted;
    spin_unlock(&timer->lock);
    if (unused)
        free_timer(timer);
}

void quern_timer_stop(quern_timer *timer) {
    stop(timer, false);
}

void quern_timer_destroy(quern_timer *timer) {
    stop(timer, true);
}
