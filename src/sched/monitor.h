/* The monitor: a thread that makes sure that no work waits behind a stuck worker. */
#ifndef SCHED_MONITOR_H
#define SCHED_MONITOR_H

#include "base/spin.h"
#include "base/system.h"
#include "sched/thread_pool.h"
#include "sched/thread_state.h"

/* The monitor's record of one worker or stand-in. */
struct worker_record {
    quern_task task; /* Runs a stand-in. */
    struct monitor *monitor;
    uint32_t index;
    uv_thread_t thread; /* Of a permanent worker. */

    /* Set by the monitor to lend a stand-in, and cleared by that stand-in when it has left. */
    atomic_bool lent;
    /* Guarded by the lock. */
    struct spin probe_lock;
    bool has_probe;
    struct thread_probe probe;

    /* The monitor's own. */
    bool dismissed;
    bool reported_slow;
    struct thread_status status;
    unsigned activity;
    uint64_t seen_ns; /* When its task was first seen. */
};

struct monitor {
    struct scheduler *scheduler;
    struct worker_record *records; /* One for each slot of scheduler.workers. */
    struct thread_pool stand_in_threads;
    uv_thread_t thread;
    bool started;
    atomic_bool stop;

    /* Its thread's own. */
    uint32_t record_count; /* Those that have ever been used. */
    bool missed_poll;      /* Nobody had polled before the last tick. */
    uint64_t now_ns;
    uint64_t interval_ns; /* Until the next tick. */
    uint64_t trace_flush_ns;
};

int monitor_init(struct monitor *monitor, struct scheduler *scheduler);
int monitor_start(struct monitor *monitor);

/* Returns true if it needs further ticks even though every worker sleeps. */
bool monitor_tick(struct monitor *monitor);

/* parking_monitor_sleep, after which ticks are close together again. */
bool monitor_sleep(struct monitor *monitor);

/* Joins the monitor and the stand-ins. */
void monitor_stop(struct monitor *monitor);
void monitor_destroy(struct monitor *monitor);

/* Runs the record's worker on the calling thread, until it is dismissed. */
void monitor_run_worker(struct worker_record *record);

#endif
