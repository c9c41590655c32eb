/* Timers, which quern/timer.h declares. */
#ifndef SCHED_TIMER_H
#define SCHED_TIMER_H

#include "sched/executor.h"
#include "sched/wheel.h"

#include <quern/timer.h>

struct quern_timer {
    quern_task task;
    quern_timer_fn *fire;
    void *context;

    /* Guarded by the lock. What re-arming touches lies together, to cost one cache miss. */
    quern_executor *executor; /* Retained. */
    uint64_t deadline_ns;     /* QUERN_FOREVER unless it is armed. */
    uint64_t period_ns;
    uint64_t alarm_ns; /* When the alarm expires, which may be before the deadline. */
    struct spin lock;
    bool due;    /* The callback is owed. */
    bool posted; /* The task is queued or running. */
    bool destroyed;
    bool counted; /* Its executor has been told that it is pending. */
    uint8_t shard;

    struct alarm alarm;
};

/* The function of a timer's task. */
void timer_run(quern_task *task);

void timers_init(struct scheduler *scheduler);

#endif
