/* The monitor.
 *
 * While the runtime is in use it looks at each worker, once a tick. One that is in the same task as
 * at the last tick is stuck, and has its queues moved to where others will find them. If nobody has
 * polled, the monitor wakes a sleeper to do so, or polls itself. Ticks grow further apart while it
 * finds no worker inside a task, so a server with short callbacks pays little for them.
 *
 * When the whole general group is stuck and work waits, it lends stand-ins until as many members
 * are not blocked as there are permanent workers. If that many are already computing, more threads
 * would only slow them down, so it lends a relief, which takes nothing but completions, timers and
 * more urgent tasks. If the relief computes too, the next one takes only what is more urgent than
 * that, so a flood of heavy completions adds a thread a lane and not one each. */
#include "sched/monitor.h"

#include "base/clock.h"
#include "sched/parking.h"
#include "sched/queues.h"
#include "sched/worker.h"

enum {
    SHORTEST_TICK_NS = 1000000,
    LONGEST_TICK_NS = 4000000,
    /* After this, a relief's callback no longer holds up completions that are equally urgent. */
    LONG_RELIEF_NS = 100000000,
    TRACE_FLUSH_NS = 100000000
};

/* The general group at one tick. */
struct census {
    uint32_t moving;
    uint32_t computing;
    unsigned least_urgent_lane;           /* Of those that compute. */
    unsigned relief_below[SHARED_QUEUES]; /* As far as the reliefs that compute decide it. */
    struct worker_record *relief;         /* One that is not stuck. */
    struct worker_record *spare;          /* The stand-in that is best dismissed. */
    bool any_lent;
    bool any_in_task;
};

static struct worker *worker_of(struct worker_record *record) {
    return scheduler_worker(record->monitor->scheduler, record->index);
}

static unsigned lane_of(const struct worker_record *record) {
    return (record->activity & ACTIVITY_LANE_MASK) - 1;
}

static void dismiss(struct worker_record *record) {
    record->dismissed = true;
    parking_dismiss(worker_of(record));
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

static void report_if_slow(struct worker_record *record, struct worker *worker) {
    struct scheduler *scheduler = worker->scheduler;
    uint64_t held_ns = record->monitor->now_ns - record->seen_ns;
    if (record->reported_slow || held_ns < scheduler->config->slow_callback_ns)
        return;
    record->reported_slow = true;
    scheduler_count(scheduler, COUNTER_SLOW_CALLBACKS, 1);
    if (!scheduler->config->on_slow_callback)
        return;
    struct slow_report *report = memory_allocate(scheduler->allocator, sizeof *report);
    if (report) {
        quern_slow_callback slow = {LOAD_RELAXED(&worker->callback),
                                    LOAD_RELAXED(&worker->callback_kind), held_ns, record->index,
                                    (quern_lane)lane_of(record)};
        *report = (struct slow_report){{NULL, tell_program}, scheduler->config, slow};
        executor_post(scheduler->blocking, &report->task, POST_QUEUED);
    }
}

static void examine(struct worker_record *record, struct worker *worker, uint64_t elapsed_ns) {
    unsigned activity = LOAD_RELAXED(&worker->activity);
    bool stuck = activity == record->activity && (activity & ACTIVITY_LANE_MASK) != 0;
    record->activity = activity;
    if (!stuck) {
        record->status.state = THREAD_MOVING;
        record->seen_ns = record->monitor->now_ns;
        record->reported_slow = false;
        return;
    }
    spin_lock(&record->probe_lock);
    if (record->has_probe)
        thread_examine(&record->status, &record->probe, elapsed_ns);
    else
        record->status.state = THREAD_MOVING;
    spin_unlock(&record->probe_lock);
    if (LOAD_RELAXED(&worker->joining))
        record->status.state = THREAD_COMPUTING;
    STORE_RELAXED(&worker->hurry, true);
    queues_evacuate(worker);
    /* A worker that requeues a lone job wakes nobody for it. */
    if (queues_have_shared_work(worker->scheduler, worker->group))
        parking_notify(worker->scheduler, worker->group);
    report_if_slow(record, worker);
}

static void count_member(struct census *census, struct worker_record *record, bool is_stand_in) {
    if (record->status.state == THREAD_BLOCKED || record->dismissed)
        return;
    if (record->status.state == THREAD_MOVING) {
        census->moving++;
    } else {
        census->computing++;
        census->least_urgent_lane = LARGER(census->least_urgent_lane, lane_of(record));
    }
    if (is_stand_in && (!census->spare || record->status.state == THREAD_MOVING))
        census->spare = record;
}

/* Of the reliefs that do not compute, one stays. */
static void count_relief(struct census *census, struct worker_record *record) {
    unsigned *below = census->relief_below;
    if (record->status.state == THREAD_COMPUTING) {
        below[POST_QUEUED] = SMALLER(below[POST_QUEUED], lane_of(record));
        if (record->monitor->now_ns - record->seen_ns < LONG_RELIEF_NS)
            below[POST_EVENT] = SMALLER(below[POST_EVENT], lane_of(record));
    } else if (!record->dismissed && record->status.state == THREAD_MOVING && !census->relief) {
        census->relief = record;
    } else if (!record->dismissed) {
        dismiss(record);
    }
}

static struct census take_census(struct monitor *monitor, uint64_t elapsed_ns) {
    struct scheduler *scheduler = monitor->scheduler;
    struct census census = {.relief_below = {QUERN_LANE_COUNT, QUERN_LANE_COUNT}};
    for (uint32_t i = 0; i < monitor->record_count; i++) {
        struct worker_record *record = &monitor->records[i];
        bool is_stand_in = i >= scheduler->worker_count;
        if (is_stand_in && !LOAD_ACQUIRE(&record->lent))
            continue;
        struct worker *worker = worker_of(record);
        examine(record, worker, elapsed_ns);
        census.any_lent |= is_stand_in;
        census.any_in_task |= (record->activity & ACTIVITY_LANE_MASK) != 0;
        if (worker->group == &scheduler->groups[GROUP_RELIEF])
            count_relief(&census, record);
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

static void adjust_stand_ins(struct monitor *monitor, struct census census) {
    struct scheduler *scheduler = monitor->scheduler;
    struct worker_group *general = &scheduler->groups[GROUP_GENERAL];
    struct worker_group *relief = &scheduler->groups[GROUP_RELIEF];
    uint32_t unblocked = census.moving + census.computing;
    if (unblocked > general->size && census.spare)
        dismiss(census.spare);
    /* In place of a blocked worker, a full stand-in may need the relief's slot. */
    if (census.relief && (census.moving != 0 || unblocked < general->size)) {
        dismiss(census.relief);
        census.relief = NULL;
    }
    if (census.moving != 0 || general->size == 0)
        return;

    STORE_RELAXED(&scheduler->relief_below[POST_EVENT], census.relief_below[POST_EVENT]);
    STORE_RELAXED(&scheduler->relief_below[POST_QUEUED],
                  SMALLER(census.relief_below[POST_QUEUED], census.least_urgent_lane));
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

/* A thread that was woken to poll, or that holds a shard, may be unable to run. */
static void ensure_polling(struct monitor *monitor) {
    struct scheduler *scheduler = monitor->scheduler;
    enum poller_state poller =
        shards_were_polled(scheduler) ? POLLER_ASLEEP : parking_ensure_poller(scheduler);
    if (poller == POLLER_NONE || (poller == POLLER_WOKEN && monitor->missed_poll)) {
        shards_force_poll(scheduler, monitor->now_ns);
        /* Workers whose tasks have turned slow may be far from their next look at the clock. */
        for (uint32_t i = 0; i < monitor->record_count; i++)
            STORE_RELAXED(&scheduler_worker(scheduler, i)->hurry, true);
    }
    monitor->missed_poll = poller != POLLER_ASLEEP;
}

bool monitor_tick(struct monitor *monitor) {
    struct scheduler *scheduler = monitor->scheduler;
    uint64_t elapsed_ns = clock_now() - monitor->now_ns;
    monitor->now_ns += elapsed_ns;
    struct census census = take_census(monitor, elapsed_ns);
    ensure_polling(monitor);
    adjust_stand_ins(monitor, census);

    bool needed = resources_tick(scheduler, elapsed_ns) || census.any_lent;
    needed |= thread_pool_retry(&monitor->stand_in_threads);
    needed |= thread_pool_retry(blocking_pool_of(scheduler));
    bool is_calm = !needed && !census.any_in_task && !monitor->missed_poll;
    monitor->interval_ns =
        is_calm ? SMALLER(2 * monitor->interval_ns, LONGEST_TICK_NS) : SHORTEST_TICK_NS;
    return needed;
}

bool monitor_sleep(struct monitor *monitor) {
    bool slept = parking_monitor_sleep(monitor->scheduler);
    if (slept)
        monitor->interval_ns = SHORTEST_TICK_NS / 2;
    return slept;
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
        system_sleep(monitor->interval_ns);
        if (monitor->scheduler->tracer)
            keep_trace_fresh(monitor);
        else if (!needed)
            monitor_sleep(monitor);
    }
}

int monitor_init(struct monitor *monitor, struct scheduler *scheduler) {
    const quern_config *config = scheduler->config;
    uint32_t count = config->workers + config->stand_ins;
    monitor->scheduler = scheduler;
    scheduler->monitor = monitor;
    monitor->record_count = config->workers;
    monitor->interval_ns = SHORTEST_TICK_NS;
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
