/* The monitor.
 *
 * While any worker is awake it looks at each, once a tick. One that is in the same task as at the
 * last tick is stuck, and has its queues moved to where others will find them. If nobody has
 * polled, the monitor wakes a sleeper to do so, or polls itself.
 *
 * When the whole general crew is stuck and work waits, it lends stand-ins until as many members are
 * not blocked as there are permanent workers. If that many are already computing, more threads
 * would only slow them down, so it lends a single relief, which takes nothing but completions,
 * timers and more urgent tasks. */
#include "sched/monitor.h"

#include "base/clock.h"
#include "sched/parking.h"
#include "sched/queues.h"
#include "sched/worker.h"

enum {
    TRACE_FLUSH_NS = 100000000
};

/* The general crew at one tick. */
struct census {
    uint32_t moving;
    uint32_t computing;
    unsigned least_urgent_lane; /* Of those that compute. */
    struct watch *relief;
    struct watch *spare; /* The stand-in that is best dismissed. */
    bool any_lent;
};

static struct worker *worker_of(struct watch *watch) {
    return scheduler_worker(watch->monitor->scheduler, watch->index);
}

void monitor_run_worker(struct watch *watch) {
    spin_lock(&watch->probe_lock);
    system_probe_open(&watch->probe);
    watch->has_probe = true;
    spin_unlock(&watch->probe_lock);

    worker_run(worker_of(watch));

    spin_lock(&watch->probe_lock);
    system_probe_close(&watch->probe);
    watch->has_probe = false;
    spin_unlock(&watch->probe_lock);
}

static void run_stand_in(quern_task *task) {
    struct watch *watch = QUERN_CONTAINER_OF(task, struct watch, task);
    monitor_run_worker(watch);
    /* Pairs with the monitor's acquire: the worker may now be prepared again. */
    STORE_RELEASE(&watch->lent, false);
}

struct slow_report {
    quern_task task;
    const quern_config *config;
    quern_slow_callback slow;
};

static void tell_program(quern_task *task) {
    struct slow_report *report = QUERN_CONTAINER_OF(task, struct slow_report, task);
    const quern_config *config = report->config;
    config->on_slow_callback(&report->slow, config->context);
    memory_release(&config->allocator, report);
}

static void report_slow(struct scheduler *scheduler, struct worker *worker, uint32_t index,
                        quern_lane lane, uint64_t held_ns) {
    scheduler_count(scheduler, COUNTER_SLOW_CALLBACKS, 1);
    if (!scheduler->config->on_slow_callback)
        return;
    struct slow_report *report = memory_allocate(scheduler->allocator, sizeof *report);
    if (report) {
        quern_slow_callback slow = {LOAD_RELAXED(&worker->callback),
                                    LOAD_RELAXED(&worker->callback_kind), held_ns, index, lane};
        *report = (struct slow_report){{NULL, tell_program}, scheduler->config, slow};
        executor_post(scheduler->blocking, &report->task, POST_QUEUED);
    }
}

static void report_if_slow(struct watch *watch, struct worker *worker) {
    struct monitor *monitor = watch->monitor;
    if (monitor->now_ns < clock_add(watch->seen_ns, monitor->scheduler->config->slow_callback_ns))
        return;
    report_slow(monitor->scheduler, worker, watch->index,
                (quern_lane)((watch->activity & ACTIVITY_LANE_MASK) - 1),
                monitor->now_ns - watch->seen_ns);
    watch->seen_ns = QUERN_FOREVER;
}

static void examine(struct watch *watch, struct worker *worker, uint64_t elapsed_ns) {
    unsigned activity = LOAD_RELAXED(&worker->activity);
    bool stuck = activity == watch->activity && (activity & ACTIVITY_LANE_MASK) != 0;
    watch->activity = activity;
    if (!stuck) {
        watch->verdict = VERDICT_MOVING;
        watch->seen_ns = watch->monitor->now_ns;
        return;
    }
    spin_lock(&watch->probe_lock);
    watch->verdict = watch->has_probe
                         ? verdict_on(&watch->probe, watch->verdict, &watch->cpu_ns, elapsed_ns)
                         : VERDICT_MOVING;
    spin_unlock(&watch->probe_lock);
    STORE_RELAXED(&worker->hurry, true);
    queues_evacuate(worker);
    /* It may have left a job that it meant to go on with. */
    if (queues_have_shared_work(worker->scheduler, worker->crew))
        parking_notify(worker->scheduler, worker->crew);
    report_if_slow(watch, worker);
}

static void count_member(struct census *census, struct watch *watch, bool is_stand_in) {
    unsigned lane = (watch->activity & ACTIVITY_LANE_MASK) - 1;
    if (watch->verdict == VERDICT_BLOCKED)
        return;
    if (watch->verdict == VERDICT_MOVING) {
        census->moving++;
    } else {
        census->computing++;
        census->least_urgent_lane = LARGER(census->least_urgent_lane, lane);
    }
    if (is_stand_in && (!census->spare || watch->verdict == VERDICT_MOVING))
        census->spare = watch;
}

static struct census take_census(struct monitor *monitor, uint64_t elapsed_ns) {
    struct scheduler *scheduler = monitor->scheduler;
    struct census census = {0};
    for (uint32_t i = 0; i < monitor->watch_count; i++) {
        struct watch *watch = &monitor->watches[i];
        bool is_stand_in = i >= scheduler->worker_count;
        if (is_stand_in && !LOAD_ACQUIRE(&watch->lent))
            continue;
        struct worker *worker = worker_of(watch);
        examine(watch, worker, elapsed_ns);
        census.any_lent |= is_stand_in;
        if (watch->dismissed)
            continue;
        if (worker->crew == &scheduler->crews[CREW_RELIEF])
            census.relief = watch;
        else if (worker->crew == &scheduler->crews[CREW_GENERAL])
            count_member(&census, watch, is_stand_in);
    }
    return census;
}

static void lend(struct monitor *monitor, unsigned crew) {
    struct scheduler *scheduler = monitor->scheduler;
    uint32_t index = scheduler->worker_count;
    while (index < scheduler->worker_capacity && LOAD_ACQUIRE(&monitor->watches[index].lent))
        index++;
    if (index == scheduler->worker_capacity || !scheduler_prepare_stand_in(scheduler, index, crew))
        return;
    struct watch *watch = &monitor->watches[index];
    monitor->watch_count = LARGER(monitor->watch_count, index + 1);
    watch->dismissed = false;
    watch->task.run = run_stand_in;
    STORE_RELAXED(&watch->lent, true);
    executor_post(&monitor->stand_in_threads.executor, &watch->task, POST_QUEUED);
}

static void dismiss(struct watch *watch) {
    watch->dismissed = true;
    parking_dismiss(worker_of(watch));
}

static void adjust_stand_ins(struct monitor *monitor, struct census census) {
    struct scheduler *scheduler = monitor->scheduler;
    struct crew *general = &scheduler->crews[CREW_GENERAL];
    struct crew *relief = &scheduler->crews[CREW_RELIEF];
    uint32_t unblocked = census.moving + census.computing;
    if (unblocked > general->size && census.spare)
        dismiss(census.spare);
    if (census.relief && (census.moving != 0 || census.relief->verdict == VERDICT_BLOCKED)) {
        dismiss(census.relief);
        census.relief = NULL;
    }
    if (census.moving != 0 || general->size == 0)
        return;

    STORE_RELAXED(&scheduler->relief_below, census.least_urgent_lane);
    if (unblocked < general->size && queues_have_shared_work(scheduler, general)) {
        for (; unblocked < general->size; unblocked++)
            lend(monitor, CREW_GENERAL);
    } else if (queues_have_shared_work(scheduler, relief)) {
        if (census.relief)
            parking_notify(scheduler, relief);
        else
            lend(monitor, CREW_RELIEF);
    }
}

bool monitor_tick(struct monitor *monitor) {
    struct scheduler *scheduler = monitor->scheduler;
    uint64_t before_ns = monitor->now_ns;
    monitor->now_ns = clock_now();
    struct census census = take_census(monitor, monitor->now_ns - before_ns);

    if (!shards_were_polled(scheduler) && !parking_find_poller(scheduler)) {
        shards_poll_all(scheduler, monitor->now_ns);
        /* Workers whose tasks have turned slow may be far from their next look at the clock. */
        for (uint32_t i = 0; i < monitor->watch_count; i++)
            STORE_RELAXED(&scheduler_worker(scheduler, i)->hurry, true);
    }

    adjust_stand_ins(monitor, census);
    bool watching = resources_tick(scheduler, monitor->now_ns - before_ns);
    bool starved = thread_pool_retry(&monitor->stand_in_threads);
    return thread_pool_retry(blocking_pool_of(scheduler)) || starved || watching || census.any_lent;
}

/* So that the trace of a program that is killed is nearly whole. The monitor stays awake for
 * this, since the last events may come just as it would fall asleep, or from the blocking pool. */
static void keep_trace_fresh(struct monitor *monitor) {
    if (monitor->now_ns >= monitor->trace_flush_ns) {
        monitor->trace_flush_ns = monitor->now_ns + TRACE_FLUSH_NS;
        monitor->scheduler->tracer->flush();
    }
}

static void run_monitor(void *argument) {
    struct monitor *monitor = argument;
    system_prefer_latency();
    while (!LOAD_RELAXED(&monitor->stop)) {
        bool needed = monitor_tick(monitor);
        /* A nap after each tick keeps ticks apart, however often workers wake and sleep. */
        system_nap(MONITOR_TICK_NS);
        if (monitor->scheduler->tracer)
            keep_trace_fresh(monitor);
        else if (!needed)
            parking_watcher_sleep(monitor->scheduler);
    }
}

int monitor_init(struct monitor *monitor, struct scheduler *scheduler) {
    const quern_config *config = scheduler->config;
    uint32_t count = config->workers + config->stand_ins;
    monitor->scheduler = scheduler;
    scheduler->monitor = monitor;
    monitor->watch_count = config->workers;
    monitor->watches = memory_zeroed(&config->allocator, count * sizeof *monitor->watches);
    if (!monitor->watches)
        return QUERN_ENOMEM;
    for (uint32_t i = 0; i < count; i++) {
        monitor->watches[i].monitor = monitor;
        monitor->watches[i].index = i;
    }
    int status = thread_pool_init(&monitor->stand_in_threads, scheduler, QUERN_THREAD_STAND_IN,
                                  config->stand_ins);
    if (status < 0)
        memory_release(&config->allocator, monitor->watches);
    return status;
}

int monitor_start(struct monitor *monitor) {
    int status = thread_start(&monitor->thread, 0, run_monitor, monitor);
    monitor->started = status == 0;
    return status;
}

void monitor_stop(struct monitor *monitor) {
    struct scheduler *scheduler = monitor->scheduler;
    if (monitor->started) {
        STORE_RELAXED(&monitor->stop, true);
        parking_wake_watcher(scheduler);
        uv_thread_join(&monitor->thread);
    }
    for (uint32_t i = scheduler->worker_count; i < monitor->watch_count; i++)
        dismiss(&monitor->watches[i]);
    thread_pool_stop(&monitor->stand_in_threads);
}

void monitor_destroy(struct monitor *monitor) {
    thread_pool_destroy(&monitor->stand_in_threads);
    memory_release(&monitor->scheduler->config->allocator, monitor->watches);
}
