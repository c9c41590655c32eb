/* The monitor.
 *
 * While any worker is awake it looks at each, once a tick. One that is in the same task as at the
 * last tick is stuck, and has its queues moved to where others will find them. If nobody has
 * polled, the monitor wakes a sleeper to do so, or polls itself.
 *
 * When the whole general group is stuck and work waits, it lends stand-ins until as many members
 * are not blocked as there are permanent workers. If that many are already computing, more threads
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

/* The general group at one tick. */
struct census {
    uint32_t moving;
    uint32_t computing;
    unsigned least_urgent_lane; /* Of those that compute. */
    struct worker_record *relief;
    struct worker_record *spare; /* The stand-in that is best dismissed. */
    bool any_lent;
};

static struct worker *worker_of(struct worker_record *record) {
    return scheduler_worker(record->monitor->scheduler, record->index);
}

void monitor_run_worker(struct worker_record *record) {
    spin_lock(&record->probe_lock);
    system_probe_open(&record->probe);
    record->has_probe = true;
    spin_unlock(&record->probe_lock);

    worker_run(worker_of(record));

    spin_lock(&record->probe_lock);
    system_probe_close(&record->probe);
    record->has_probe = false;
    spin_unlock(&record->probe_lock);
}

static void run_stand_in(quern_task *task) {
    struct worker_record *record = QUERN_CONTAINER_OF(task, struct worker_record, task);
    monitor_run_worker(record);
    /* Pairs with the monitor's acquire: the worker may now be prepared again. */
    STORE_RELEASE(&record->lent, false);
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

static void report_if_slow(struct worker_record *record, struct worker *worker) {
    struct monitor *monitor = record->monitor;
    if (monitor->now_ns < clock_add(record->seen_ns, monitor->scheduler->config->slow_callback_ns))
        return;
    report_slow(monitor->scheduler, worker, record->index,
                (quern_lane)((record->activity & ACTIVITY_LANE_MASK) - 1),
                monitor->now_ns - record->seen_ns);
    record->seen_ns = QUERN_FOREVER;
}

static void examine(struct worker_record *record, struct worker *worker, uint64_t elapsed_ns) {
    unsigned activity = LOAD_RELAXED(&worker->activity);
    bool stuck = activity == record->activity && (activity & ACTIVITY_LANE_MASK) != 0;
    record->activity = activity;
    if (!stuck) {
        record->thread_state = THREAD_MOVING;
        record->seen_ns = record->monitor->now_ns;
        return;
    }
    spin_lock(&record->probe_lock);
    record->thread_state = record->has_probe ? thread_state_of(&record->probe, record->thread_state,
                                                               &record->cpu_ns, elapsed_ns)
                                             : THREAD_MOVING;
    spin_unlock(&record->probe_lock);
    if (LOAD_RELAXED(&worker->joining))
        record->thread_state = THREAD_COMPUTING;
    STORE_RELAXED(&worker->hurry, true);
    queues_evacuate(worker);
    /* It may have left a job that it meant to go on with. */
    if (queues_have_shared_work(worker->scheduler, worker->group))
        parking_notify(worker->scheduler, worker->group);
    report_if_slow(record, worker);
}

static void count_member(struct census *census, struct worker_record *record, bool is_stand_in) {
    unsigned lane = (record->activity & ACTIVITY_LANE_MASK) - 1;
    if (record->thread_state == THREAD_BLOCKED)
        return;
    if (record->thread_state == THREAD_MOVING) {
        census->moving++;
    } else {
        census->computing++;
        census->least_urgent_lane = LARGER(census->least_urgent_lane, lane);
    }
    if (is_stand_in && (!census->spare || record->thread_state == THREAD_MOVING))
        census->spare = record;
}

static struct census take_census(struct monitor *monitor, uint64_t elapsed_ns) {
    struct scheduler *scheduler = monitor->scheduler;
    struct census census = {0};
    for (uint32_t i = 0; i < monitor->record_count; i++) {
        struct worker_record *record = &monitor->records[i];
        bool is_stand_in = i >= scheduler->worker_count;
        if (is_stand_in && !LOAD_ACQUIRE(&record->lent))
            continue;
        struct worker *worker = worker_of(record);
        examine(record, worker, elapsed_ns);
        census.any_lent |= is_stand_in;
        if (record->dismissed)
            continue;
        if (worker->group == &scheduler->groups[GROUP_RELIEF])
            census.relief = record;
        else if (worker->group == &scheduler->groups[GROUP_GENERAL])
            count_member(&census, record, is_stand_in);
    }
    return census;
}

static void lend(struct monitor *monitor, unsigned group) {
    struct scheduler *scheduler = monitor->scheduler;
    uint32_t index = scheduler->worker_count;
    while (index < scheduler->worker_capacity && LOAD_ACQUIRE(&monitor->records[index].lent))
        index++;
    if (index == scheduler->worker_capacity || !scheduler_prepare_stand_in(scheduler, index, group))
        return;
    struct worker_record *record = &monitor->records[index];
    monitor->record_count = LARGER(monitor->record_count, index + 1);
    record->dismissed = false;
    record->task.run = run_stand_in;
    STORE_RELAXED(&record->lent, true);
    executor_post(&monitor->stand_in_threads.executor, &record->task, POST_QUEUED);
}

static void dismiss(struct worker_record *record) {
    record->dismissed = true;
    parking_dismiss(worker_of(record));
}

static void adjust_stand_ins(struct monitor *monitor, struct census census) {
    struct scheduler *scheduler = monitor->scheduler;
    struct worker_group *general = &scheduler->groups[GROUP_GENERAL];
    struct worker_group *relief = &scheduler->groups[GROUP_RELIEF];
    uint32_t unblocked = census.moving + census.computing;
    if (unblocked > general->size && census.spare)
        dismiss(census.spare);
    if (census.relief && (census.moving != 0 || unblocked < general->size ||
                          census.relief->thread_state == THREAD_BLOCKED)) {
        dismiss(census.relief);
        census.relief = NULL;
    }
    if (census.moving != 0 || general->size == 0)
        return;

    STORE_RELAXED(&scheduler->relief_below, census.least_urgent_lane);
    if (unblocked < general->size && queues_have_shared_work(scheduler, general)) {
        for (; unblocked < general->size; unblocked++)
            lend(monitor, GROUP_GENERAL);
    } else if (queues_have_shared_work(scheduler, relief)) {
        if (census.relief)
            parking_notify(scheduler, relief);
        else
            lend(monitor, GROUP_RELIEF);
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
        for (uint32_t i = 0; i < monitor->record_count; i++)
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
        /* A sleep after each tick keeps ticks apart, however often workers wake and sleep. */
        system_sleep(MONITOR_TICK_NS);
        if (monitor->scheduler->tracer)
            keep_trace_fresh(monitor);
        else if (!needed)
            parking_monitor_sleep(monitor->scheduler);
    }
}

int monitor_init(struct monitor *monitor, struct scheduler *scheduler) {
    const quern_config *config = scheduler->config;
    uint32_t count = config->workers + config->stand_ins;
    monitor->scheduler = scheduler;
    scheduler->monitor = monitor;
    monitor->record_count = config->workers;
    monitor->records = memory_zeroed(&config->allocator, count * sizeof *monitor->records);
    if (!monitor->records)
        return QUERN_ENOMEM;
    for (uint32_t i = 0; i < count; i++) {
        monitor->records[i].monitor = monitor;
        monitor->records[i].index = i;
    }
    int status = thread_pool_init(&monitor->stand_in_threads, scheduler, QUERN_THREAD_STAND_IN,
                                  config->stand_ins);
    if (status < 0)
        memory_release(&config->allocator, monitor->records);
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
        parking_wake_monitor(scheduler);
        uv_thread_join(&monitor->thread);
    }
    for (uint32_t i = scheduler->worker_count; i < monitor->record_count; i++)
        dismiss(&monitor->records[i]);
    thread_pool_stop(&monitor->stand_in_threads);
}

void monitor_destroy(struct monitor *monitor) {
    thread_pool_destroy(&monitor->stand_in_threads);
    memory_release(&monitor->scheduler->config->allocator, monitor->records);
}
