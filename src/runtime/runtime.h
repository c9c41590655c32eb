/* A runtime: the scheduler and the I/O layer, with the threads that run them. */
#ifndef RUNTIME_RUNTIME_H
#define RUNTIME_RUNTIME_H

#include "base/service.h"
#include "stream/io.h"
#include "port/bridge.h"
#include "op/job.h"
#include "sched/monitor.h"
#include "net/resolve.h"
#include "sched/thread_pool.h"

enum {
    REASON_TEXT_SIZE = 256
};

struct quern_runtime {
    struct io io;
    quern_config config; /* With its defaults filled in. */
    struct thread_pool blocking;
    struct monitor monitor;
    struct service service;
    struct link residents; /* The service thread's own. */
    struct resolver resolver;
    struct bridges bridges;
    struct job_lane jobs[QUERN_LANE_COUNT];
    uint32_t workers_started;
    bool tracing;
    char fallback_reason[REASON_TEXT_SIZE];

    uv_sem_t stopped;
    atomic_bool stop_requested;
    quern_task announce_drain;

    struct spin ports_lock;
    struct link ports;
    atomic_bool ports_need_watching;
};

/* The runtime whose callbacks the calling thread runs, or NULL. */
extern THREAD_LOCAL quern_runtime *current_runtime;

static inline quern_runtime *runtime_of(const quern_executor *executor) {
    return QUERN_CONTAINER_OF(io_of(executor), quern_runtime, io);
}

/* 0, QUERN_EINVAL or QUERN_EFORKED. */
static inline int runtime_check(const quern_runtime *runtime) {
    if (!runtime)
        return QUERN_EINVAL;
    return scheduler_is_forked(&runtime->io.scheduler) ? QUERN_EFORKED : 0;
}

/* Around the life of each thread that runs callbacks. */
void runtime_enter_thread(quern_runtime *runtime, quern_thread_role role);
void runtime_leave_thread(quern_runtime *runtime, quern_thread_role role);

/* Nothing is left to run. Joins the threads and frees everything. */
void runtime_free(quern_runtime *runtime);

#endif
